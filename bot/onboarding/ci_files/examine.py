"""All of `doctor`'s checks of the CI files. They need no network and no token."""

from collections.abc import Iterator
from pathlib import Path

from bot.onboarding.checks import Check, CheckStatus
from bot.onboarding.ci_files import applying, names, pins, unfilled
from bot.onboarding.ci_files.located_yaml import table_at, text_at
from bot.onboarding.ci_files.reading import WORKFLOW_FOLDER, CiFile, read_ci_files
from bot.policy.pulls.obstacles import BRANCH_FOLDER
from bot.settings.files import FILE_NAME
from bot.settings.load import Settings
from bot.support.formatting import counted
from bot.support.git import GitError, git


def check_ci_files(root: Path, settings: Settings) -> Iterator[Check]:
    files, findings = read_ci_files(root, settings)
    if not files and not findings:
        detail = "none here. To run the bot in CI: flakewarden init --source GIT_URL_OF_FLAKEWARDEN"
        yield Check("CI files", CheckStatus.OK, detail)
        return
    for file in files:
        findings += unfilled.check_set_up(file, root)
        findings += names.check_names(file, files, root, settings)
        findings += _check_stress_checkout(file)
        findings += applying.check_permissions(file, settings)
        findings += pins.check_actions(file)
        findings += pins.check_own_source(file)
    findings += names.check_trial_file(root, settings)
    findings += pins.check_sources_agree(files)
    findings += _check_in_git(files, root)
    yield from findings
    if not findings:
        yield Check("CI files", CheckStatus.OK, f"no fault was found in {counted(len(files), 'file')}")
    yield from applying.check_mode(files, settings)


def _check_stress_checkout(file: CiFile) -> Iterator[Check]:
    job = file.job_that_runs("flakewarden stress --changed HEAD^")
    if job is None:
        return
    if "pull_request_target" in file.events:
        fault = "on `pull_request_target` it tests the base, or else runs a fork's code beside your secrets"
        yield file.failure(f"{fault}. Use `pull_request`")
    checkouts = [step for step in job.steps if text_at(step, "uses").startswith("actions/checkout@")]
    depths = {text_at(table_at(step, "with"), "fetch-depth") or "1" for step in checkouts}
    fetches_more = any("git fetch" in text_at(step, "run") for step in job.steps)
    if depths == {"1"} and not fetches_more:
        yield file.failure("the job's clone lacks the base to compare with. Give its checkout `fetch-depth: 2`")


def _check_in_git(files: list[CiFile], root: Path) -> Iterator[Check]:
    """Finds what would keep the files from reaching CI."""
    if not files:
        return
    try:
        folder = git(root, "rev-parse", "--show-prefix")
        untracked = git(root, "ls-files", "-z", "--others", "--", FILE_NAME, *(file.path for file in files))
        branch = git(root, "branch", "--show-current")
    except GitError:  # a server's folder need not be a clone
        return
    if folder and not all(file.is_jenkinsfile for file in files):
        advice = f"Move {folder}{WORKFLOW_FOLDER} and the settings there"
        yield Check("CI files", CheckStatus.FAILED, f"GitHub runs only the workflows at a repository's top. {advice}")
    if untracked:
        listed = ", ".join(Path(path).name for path in untracked.split("\0") if path)
        yield Check("CI files", CheckStatus.WARNING, f"not in git yet: {listed}. Commit them to the default branch")
    if branch == BRANCH_FOLDER:
        fault = f"once pushed, this branch would be in the way of the bot's, {BRANCH_FOLDER}/*"
        yield Check("CI files", CheckStatus.WARNING, f"{fault}. Rename it: git branch --move add-flakewarden")
