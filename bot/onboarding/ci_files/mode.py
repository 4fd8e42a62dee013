"""Whether a CI file only watches or lets the bot write."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from bot.onboarding.checks import Check, CheckStatus
from bot.onboarding.ci_files.calls import Call, FindRefusal, calls_in
from bot.onboarding.ci_files.located_yaml import Scalar, Table, table_at, text_at
from bot.onboarding.ci_files.reading import CiFile, WorkflowJob
from bot.settings.load import Settings

TURN_ON = "run `flakewarden init --apply`, and commit what it changes"
CYCLE_WRITES = ("actions", "contents", "issues", "pull-requests")
_COMMENT_WRITES = ("contents", "pull-requests")
_COMMAND_WRITES = ("actions",)
_OPTIONS_WITH_A_VALUE = ("--out", "--pr")


@dataclass(frozen=True, slots=True, kw_only=True)
class Switch:
    """A place in a file that decides whether the bot writes."""

    is_on: bool
    is_uncertain: bool  # it is given a variable, which may turn it on
    writes: tuple[str, ...]  # the permissions that it uses once it is on
    job: WorkflowJob | None  # None in a Jenkinsfile
    step: Table | None
    flag: Scalar | None = None  # the value of APPLY, in the workflow that starts a cycle on a command


def switch_of(file: CiFile) -> Switch | None:
    """Gives the switch that is nearest to writing, or None for a file in which the bot does not run."""
    return max(switches_in(file), key=lambda switch: (switch.is_on, switch.is_uncertain), default=None)


def switches_in(file: CiFile) -> Iterator[Switch]:
    for call in _calls_of_the_bot(file):
        options = [argument.partition("=")[0] for argument in call.arguments]
        yield Switch(
            is_on="--apply" in call.arguments,
            is_uncertain=_has_variable_option(call),
            writes=_COMMENT_WRITES if "--pr" in options else CYCLE_WRITES,
            job=call.job,
            step=call.step,
        )
    for job in file.jobs:
        for step in job.steps:
            flag = table_at(step, "env").get("APPLY")
            if isinstance(flag, Scalar) and "/dispatches" in text_at(step, "run"):
                yield Switch(
                    is_on=flag == "true",
                    is_uncertain="$" in flag,
                    writes=_COMMAND_WRITES,
                    job=job,
                    step=step,
                    flag=flag,
                )


def check_mode(files: list[CiFile], settings: Settings, find_refusal: FindRefusal) -> Iterator[Check]:
    switches = {file.name: switch for file in files if (switch := switch_of(file))}
    if not switches:
        return
    applying = ", ".join(name for name, switch in switches.items() if switch.is_on)
    watching = ", ".join(name for name, switch in switches.items() if not switch.is_on)
    uncertain = ", ".join(name for name, switch in switches.items() if switch.is_uncertain and not switch.is_on)
    refused = ", ".join(file.name for file in files if _is_refused(file, find_refusal))
    can_turn_on = any(file.is_from_init and not switches[file.name].is_on for file in files if file.name in switches)
    if refused:
        detail = f"not known, as flakewarden would refuse its command in {refused}. Mend that first"
    elif settings.policy.paused:
        detail = "the bot is paused, and plans nothing. To go on, remove `paused` under [policy]"
    elif uncertain:
        detail = f"not known, as {uncertain} gives the bot a variable or a quoted command. Look there for --apply"
    elif not applying:
        advice = TURN_ON if can_turn_on else "add --apply and the permissions to write by hand"
        detail = f"the bot only watches. To let it write, {advice}"
    elif watching:
        detail = f"the bot applies in {applying}, and only watches in {watching}"
        if can_turn_on:
            detail += f". For the rest of the files that `init` wrote, {TURN_ON}"
    else:
        detail = "the bot applies: it opens issues and pull requests. To stop it, set `paused = true` under [policy]"
    yield Check("mode", CheckStatus.OK, detail)


def _calls_of_the_bot(file: CiFile) -> list[Call]:
    calls = [call for call in calls_in(file) if call.arguments[0] in ("run", "act")]
    return [call for call in calls if "--replay" not in call.arguments]


def _is_refused(file: CiFile, find_refusal: FindRefusal) -> bool:
    return any(find_refusal(call.arguments) for call in _calls_of_the_bot(file))


def _has_variable_option(call: Call) -> bool:
    for before, argument in pairwise(call.arguments):
        if "$" in argument.partition("=")[0] and before not in _OPTIONS_WITH_A_VALUE:
            return True
    return False
