"""All of `doctor`'s checks of the CI files. They need no network and no token."""

from collections.abc import Iterator
from pathlib import Path

from bot.onboarding.checks import Check, CheckStatus
from bot.onboarding.ci_files import calls, mode, names, permissions, pins, steps, unfilled
from bot.onboarding.ci_files.reading import WORKFLOW_FOLDER, CiFile, read_ci_files
from bot.policy.pulls.obstacles import BRANCH_FOLDER
from bot.settings.files import FILE_NAME
from bot.settings.load import Settings
from bot.support.formatting import counted
from bot.support.git import GitError, git


def check_ci_files(root: Path, settings: Settings, find_refusal: calls.FindRefusal) -> Iterator[Check]:
    files, findings = read_ci_files(root, settings)
    if not files and not findings:
        detail = "none here. To run the bot in CI: flakewarden init --source GIT_URL_OF_FLAKEWARDEN"
        yield Check("CI files", CheckStatus.OK, detail)
        return
    for file in files:
        findings += unfilled.check_set_up(file, root)
        findings += names.check_names(file, files, root, settings)
        findings += steps.check_steps(file)
        findings += calls.check_calls(file, find_refusal)
        findings += permissions.check_permissions(file, settings)
        findings += pins.check_actions(file)
        findings += pins.check_own_source(file)
    findings += names.check_trial_file(root, settings)
    findings += pins.check_sources_agree(files)
    findings += _check_in_git(files, root)
    yield from findings
    if not findings:
        yield Check("CI files", CheckStatus.OK, f"no fault was found in {counted(len(files), 'file')}")
    yield from mode.check_mode(files, settings, find_refusal)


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
