"""Whether a CI file only watches or lets the bot write, and the edit that turns the first into the second.

It is an edit, and not a variable, because GitHub takes no expression under `permissions`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot.onboarding.checks import Check, CheckStatus
from bot.onboarding.ci_files.located_yaml import Scalar, Table, table_at, text_at
from bot.onboarding.ci_files.reading import CiFile, WorkflowJob
from bot.settings.load import Settings

TURN_ON = "run `flakewarden init --apply`, and commit what it changes"
_CALL = re.compile(r"""\bflakewarden["']?[ \t]+(run|act)(?![\w-])""")
_VARIABLE_ARGUMENT = re.compile(r"""(?<!--out)(?<!--pr) ["']?\$""")
_CYCLE_WRITES = ("actions", "contents", "issues", "pull-requests")
_COMMENT_WRITES = ("contents", "pull-requests")
_COMMAND_WRITES = ("actions",)


@dataclass(frozen=True, slots=True, kw_only=True)
class _Edit:
    start: int
    end: int
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Switch:
    """The place in a file that decides whether the bot writes."""

    is_on: bool
    edit: _Edit  # which turns it on
    writes: tuple[str, ...]  # the permissions that it then uses
    is_uncertain: bool = False  # it is given a variable, which may hold --apply
    is_whole_cycle: bool = False  # `run`, and not `act` alone
    job: WorkflowJob | None = None  # None in a Jenkinsfile
    step: Table | None = None


def switch_of(file: CiFile) -> Switch | None:
    """Gives None for a file in which the bot does not run, such as the stress check."""
    switches = list(_switches_in(file))
    for switch in switches:
        if switch.is_on:  # any other is a dry run that the owner has added
            return switch
    whole_cycles = [switch for switch in switches if switch.is_whole_cycle]
    return next(iter(whole_cycles or switches), None)


def turned_on(file: CiFile) -> str:
    """Gives the file's text with --apply, and with the permissions that this needs. All else stays as it is."""
    switch = switch_of(file)
    if switch is None:
        return file.text
    edits = [] if switch.is_on else [switch.edit]
    if switch.job:
        permissions = table_at(switch.job.table, "permissions")
        levels = [permissions.get(name) for name in switch.writes]
        for level in levels:
            if isinstance(level, Scalar) and level == "read":
                edits.append(_Edit(start=level.start, end=level.end, text="write"))
    text = file.text
    for edit in sorted(set(edits), key=lambda edit: edit.start, reverse=True):
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text


def check_mode(files: list[CiFile], settings: Settings) -> Iterator[Check]:
    switches = {file.name: switch for file in files if (switch := switch_of(file))}
    if not switches:
        return
    applying = ", ".join(name for name, switch in switches.items() if switch.is_on)
    watching = ", ".join(name for name, switch in switches.items() if not switch.is_on)
    uncertain = ", ".join(name for name, switch in switches.items() if switch.is_uncertain and not switch.is_on)
    if settings.policy.paused:
        detail = "the bot is paused, and plans nothing. To go on, remove `paused` under [policy]"
    elif uncertain:
        detail = f"not known, as {uncertain} gives the bot a variable. Look whether that holds --apply"
    elif not applying:
        detail = f"the bot only watches. To let it write, {TURN_ON}"
    elif watching:
        detail = f"the bot applies in {applying}, and only watches in {watching}. For those too, {TURN_ON}"
    else:
        detail = "the bot applies: it opens issues and pull requests. To stop it, set `paused = true` under [policy]"
    yield Check("mode", CheckStatus.OK, detail)


def check_permissions(file: CiFile, settings: Settings) -> Iterator[Check]:
    """Finds a job that applies with the workflow's own token, which may not write."""
    switch = switch_of(file)
    if switch is None or not switch.is_on or switch.job is None:
        return
    token = text_at(table_at(switch.step, "env"), "GITHUB_TOKEN")
    if "github.token" not in token and "secrets.GITHUB_TOKEN" not in token:
        return
    permissions = file.permissions_of(switch.job)
    if permissions in (None, "write-all"):
        return
    missing = [name for name in switch.writes if table_at(permissions).get(name) != "write"]
    starts_jobs = settings.trials.executor == "github" or settings.policy.rerun_failed_jobs
    if switch.writes == _CYCLE_WRITES and not starts_jobs:
        missing = [name for name in missing if name != "actions"]
    if missing:
        unless = "Unless the bot has a token of its own, add" if "||" in token else "Add"
        lines = ", ".join(f"`{name}: write`" for name in missing)
        yield file.warning(f"the job {switch.job.name} applies, but may not write. {unless} {lines} to its permissions")


def _switches_in(file: CiFile) -> Iterator[Switch]:
    if file.is_jenkinsfile:
        yield from _calls_in(file, 0, len(file.text))
    for job in file.jobs:
        for step in job.steps:
            script = step.get("run")
            if not isinstance(script, Scalar):
                continue
            yield from _calls_in(file, script.start, script.end, job, step)
            flag = table_at(step, "env").get("APPLY")
            if isinstance(flag, Scalar) and "/dispatches" in script:  # the workflow that starts a cycle on a command
                edit = _Edit(start=flag.start, end=flag.end, text='"true"')
                yield Switch(is_on=flag == "true", edit=edit, writes=_COMMAND_WRITES, job=job, step=step)


def _calls_in(
    file: CiFile, start: int, end: int, job: WorkflowJob | None = None, step: Table | None = None
) -> Iterator[Switch]:
    """Finds each `flakewarden run` and `flakewarden act` in a script."""
    calls = list(_CALL.finditer(file.code, start, end))
    for index, call in enumerate(calls):
        line_start = file.code.rfind("\n", 0, call.start()) + 1
        is_only_named = re.search(r"\becho\b[^;&|]*$", file.code[line_start : call.start()])
        arguments_end = calls[index + 1].start() if index + 1 < len(calls) else end
        arguments = file.code[call.end() : arguments_end]
        if is_only_named or "--replay" in arguments:
            continue
        yield Switch(
            is_on="--apply" in arguments,
            edit=_Edit(start=call.end(), end=call.end(), text=" --apply"),
            writes=_COMMENT_WRITES if re.search(r"--pr\b", arguments) else _CYCLE_WRITES,
            is_uncertain=bool(_VARIABLE_ARGUMENT.search(arguments.partition("\n")[0])),
            is_whole_cycle=call[1] == "run",
            job=job,
            step=step,
        )
