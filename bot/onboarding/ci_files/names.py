"""Checks the names by which the CI files, the settings and the bot find each other."""

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from bot.collect import restore
from bot.onboarding.checks import Check, CheckStatus
from bot.onboarding.ci_files.located_yaml import table_at, text_at, texts_in
from bot.onboarding.ci_files.mode import switch_of
from bot.onboarding.ci_files.reading import WORKFLOW_FOLDER, CiFile, workflow_name, workflow_paths
from bot.policy.comments import stress_check
from bot.settings.load import Settings
from collectors.sources.actions.runs import TRIAL_TITLE

STRESS_NAME = "flakewarden stress"
_TRIAL_INPUTS = ("nonce", "commit", "platform", "shards", "request")
_REPOSITORY_GUARD = re.compile(r"github\.repository\s*==\s*'([^']*)'")
_DISPATCHED = re.compile(r"/actions/workflows/([\w.-]+)/dispatches")
_RUNNER_TABLE = re.compile(r"fromJSON\('(.*)'\)\[inputs\.platform\]", re.DOTALL)
_LABEL_TABLE = re.compile(r"^def labels = \[(.*?)^\]", re.DOTALL | re.MULTILINE)


def check_names(file: CiFile, files: list[CiFile], root: Path, settings: Settings) -> Iterator[Check]:
    """A file's part is told by what it runs, since its name may be the very fault."""
    if file.is_jenkinsfile:
        yield from _check_jenkins_cycle(file, settings)
        yield from _check_labels(file, settings)
        return
    yield from _check_repository(file, settings)
    yield from _check_history_is_handed_on(file)
    yield from _check_awaited_workflows(file, files, root)
    yield from _check_dispatch(file, files, root)
    yield from _check_stress(file)
    yield from _check_trial(file, settings)


def check_trial_file(root: Path, settings: Settings) -> Iterator[Check]:
    path = f"{WORKFLOW_FOLDER}/{settings.trials.workflow}"
    if settings.trials.executor == "github" and not (root / path).exists():
        advice = "Set trials.workflow to your trial workflow's file, or run `flakewarden init --source GIT_URL`"
        yield Check("CI files", CheckStatus.FAILED, f'trials.executor is "github", but there is no {path}. {advice}')


def _check_repository(file: CiFile, settings: Settings) -> Iterator[Check]:
    if not settings.repository:
        return
    for job in file.jobs:
        named = _REPOSITORY_GUARD.findall(text_at(job.table, "if"))
        if named and settings.repository.lower() not in [name.lower() for name in named]:
            fault = f"the job {job.name} runs only in {named[0]}, but the settings are for {settings.repository}"
            yield file.warning(f"{fault}. Correct the job's `if`, or `repository` in the settings")


def _check_history_is_handed_on(file: CiFile) -> Iterator[Check]:
    if not file.job_that_runs("flakewarden history restore") or not file.job_that_runs("flakewarden history export"):
        return
    loss = "each cycle would start with no history"
    if file.path != restore.WORKFLOW:
        yield file.failure(f"under this name {loss}. Rename it to {restore.WORKFLOW}")
    if _lacks_artifact(file, restore.ARTIFACT):
        yield file.failure(f"{loss}. Upload the export as the artifact {restore.ARTIFACT}")


def _check_awaited_workflows(file: CiFile, files: list[CiFile], root: Path) -> Iterator[Check]:
    """Checks the comment workflow's list. GitHub passes over a name that no workflow has, without a word."""
    if "workflow_run" not in file.events:
        return
    listed = texts_in(table_at(file.workflow, "on", "workflow_run").get("workflows"))
    names = {path.name: workflow_name(path, root) for path in workflow_paths(root)}
    stress_names = [names[other.name] for other in files if other.job_that_runs("flakewarden stress")]
    for pattern in listed:
        is_known = any(_fits(name, pattern) for name in names.values())
        if not is_known and pattern != STRESS_NAME and not pattern.startswith("!"):
            advice = "Write the `name` of a workflow that runs tests, or remove the line"
            yield file.warning(f'line {pattern.line} waits for "{pattern}", but no workflow has that name. {advice}')
    if not file.job_that_runs("--pr"):
        return
    if all(pattern in (STRESS_NAME, *stress_names) for pattern in listed):
        yield file.warning("it waits for none of your workflows. Under `workflows`, add the names of those with tests")
    for name in stress_names:
        if name != STRESS_NAME and STRESS_NAME in listed and not any(_fits(name, pattern) for pattern in listed):
            yield file.warning(f'the stress check is now named "{name}". Write that under `workflows`')


def _fits(name: str, pattern: str) -> bool:
    literal = re.sub(r"\\(.)", r"\1", pattern)
    return name.lower() == literal.lower() or fnmatchcase(name.lower(), literal.lower())


def _check_dispatch(file: CiFile, files: list[CiFile], root: Path) -> Iterator[Check]:
    for name in _DISPATCHED.findall(file.code):
        if name.isdigit():  # a workflow's id
            continue
        if not (root / WORKFLOW_FOLDER / name).exists():
            yield file.failure(f"it starts {name}, which does not exist. Put that back, or delete this file")
        elif any(other.name == name and "workflow_dispatch" not in other.events for other in files):
            yield file.failure(f"it cannot start {name}. Add `workflow_dispatch:` under that file's `on`")


def _check_stress(file: CiFile) -> Iterator[Check]:
    if not file.job_that_runs("flakewarden stress --changed"):
        return
    loss = "the bot's comments would lack its results"
    if file.name != stress_check.WORKFLOW:
        yield file.warning(f"under this name {loss}. Rename it to {stress_check.WORKFLOW}")
    if _lacks_artifact(file, stress_check.STRESS_ARTIFACT):
        yield file.warning(f"{loss}. Upload the JSON as the artifact {stress_check.STRESS_ARTIFACT}")


def _check_trial(file: CiFile, settings: Settings) -> Iterator[Check]:
    job = file.job_that_runs("flakewarden trial")
    if job is None or file.name != settings.trials.workflow:
        return
    if text_at(file.workflow, "run-name").replace(" ", "") != TRIAL_TITLE.replace(" ", "") + "${{inputs.nonce}}":
        run_name = f"run-name: {TRIAL_TITLE} ${{{{ inputs.nonce }}}}"
        yield file.warning(f"the bot may not find a trial's run by its title. Put back `{run_name}`")
    inputs = table_at(file.workflow, "on", "workflow_dispatch", "inputs")
    if missing := [name for name in _TRIAL_INPUTS if name not in inputs]:
        yield file.failure(f"GitHub would refuse to start it. Put back the inputs {', '.join(missing)}")
    runs_on = text_at(job.table, "runs-on")
    for name, runner in _runners(settings).items():
        if _has_no_runner(name, runner, runs_on):
            entry = f"{json.dumps(name)}: {json.dumps(runner)}"
            advice = "or run `flakewarden init --force --source GIT_URL` and restore your parts"
            yield file.warning(f"trials of {name} would not reach its runner. Add `{entry}` to `runs-on`, {advice}")


def _has_no_runner(platform: str, runner: str | list[str], runs_on: str) -> bool:
    table = _RUNNER_TABLE.search(runs_on)
    if table is None:  # any but the sample's is the owner's own choice of machines
        return runs_on == "ubuntu-latest" and runner not in (runs_on, [runs_on])
    try:
        return platform not in json.loads(table[1].replace("''", "'"))
    except (ValueError, TypeError):
        return False


def _check_labels(file: CiFile, settings: Settings) -> Iterator[Check]:
    table = _LABEL_TABLE.search(file.code)
    if table is None:
        return
    entries = table[1].replace("\\", "")
    for name in _runners(settings):
        if not re.search(rf"""(?<![\w-]){re.escape(name)}["']?\s*:""", entries):
            yield file.warning(f"trials of {name} would not reach its agents. Add its label to the table `labels`")


def _check_jenkins_cycle(file: CiFile, settings: Settings) -> Iterator[Check]:
    switch = switch_of(file)
    if switch is None:
        return
    has_repository = bool(settings.github_repository) or "GITHUB_REPOSITORY" in file.code
    collects_from_actions = settings.collect.github and has_repository
    if not settings.collect.jenkins and not collects_from_actions:
        yield file.failure('it has nothing to collect. Set jenkins = ["JOB_URL"] under [collect] in the settings')
    if switch.is_on and not has_repository:
        yield file.failure('it applies, but to no repository. Set repository = "OWNER/NAME" in the settings')


def _runners(settings: Settings) -> dict[str, str | list[str]]:
    return {name: platform.runner for name, platform in settings.platforms.items() if platform.runner}


def _lacks_artifact(file: CiFile, name: str) -> bool:
    names = [text_at(table_at(step, "with"), "name") for job in file.jobs for step in job.steps]
    return name not in names and not any("${{" in other for other in names)
