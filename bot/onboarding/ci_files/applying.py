"""The edit of `init --apply`, which lets the bot write.

It is an edit, and not a variable, because GitHub takes no expression under `permissions`. Since it grants access, it is
made only in the files that `init` wrote, and only where there is no doubt what it turns on.
"""

from bot.onboarding.ci_files.calls import BOT_COMMAND, FindRefusal, check_calls
from bot.onboarding.ci_files.located_yaml import Scalar, has_alias, table_at, text_at
from bot.onboarding.ci_files.mode import Switch, switch_of, switches_in
from bot.onboarding.ci_files.reading import WORKFLOW_FOLDER, CiFile
from bot.sourcecode.text import Splice, splice
from collectors.errors import UserError

_COMMAND_WORKFLOW = f"{WORKFLOW_FOLDER}/flakewarden-command.yml"
# The files that can be turned on. With these triggers, GitHub runs a workflow as the project's own branches have it.
_TRIGGERS = {
    f"{WORKFLOW_FOLDER}/flakewarden-cycle.yml": ("schedule", "workflow_dispatch"),
    f"{WORKFLOW_FOLDER}/flakewarden-comment.yml": ("workflow_run", "workflow_dispatch"),
    _COMMAND_WORKFLOW: ("issue_comment", "workflow_dispatch"),
    "flakewarden-cycle.Jenkinsfile": (),
}
_DEFAULT_BRANCH = "${{ github.event.repository.default_branch }}"


class _DoubtError(Exception):
    """Why a file must be edited by hand."""


def turned_on(files: list[CiFile], find_refusal: FindRefusal) -> dict[str, str]:
    """Gives the new text of each file that changes, by its path. If one is in doubt, it raises UserError."""
    texts = {}
    doubts = []
    for file in filter(_is_to_be_turned_on, files):
        refused = next(check_calls(file, find_refusal), None)
        if refused is not None:
            raise UserError(f"nothing was turned on. {file.name}: {refused.detail}")
        try:
            texts[file.path] = splice(file.text, _edits_of(file))
        except _DoubtError as doubt:
            doubts.append(f"{file.name}: {doubt}. {_by_hand(file)}.")
    if doubts:
        advice = "Then run `flakewarden init --apply` again for the other files."
        raise UserError("\n".join(["nothing was turned on, as it is not clear what may write.", *doubts, advice]))
    return texts


def _is_to_be_turned_on(file: CiFile) -> bool:
    if file.path not in _TRIGGERS:
        return False
    switch = switch_of(file)
    if switch is None:
        return file.path != _COMMAND_WORKFLOW  # with no APPLY, that one always starts a cycle
    return not switch.is_on


def _edits_of(file: CiFile) -> list[Splice]:
    _require_own_code(file)
    switches = list(switches_in(file))
    if len(switches) != 1:
        raise _DoubtError(f"it runs the bot in {len(switches)} places, and `init` wrote one")
    (switch,) = switches
    if switch.is_uncertain:
        raise _DoubtError("it gives the bot a variable or a quoted command")
    return [_edit_of_switch(file, switch), *_edits_of_permissions(switch)]


def _require_own_code(file: CiFile) -> None:
    """Refuses a workflow in which a pull request's code could get the token."""
    for event in file.events:
        if event not in _TRIGGERS[file.path]:
            raise _DoubtError(f"`{event}` starts it, and no workflow that runs a pull request's code may write")
    for job in file.jobs:
        for inputs in job.checkouts:
            if "repository" in inputs or text_at(inputs, "ref") not in ("", _DEFAULT_BRANCH):
                raise _DoubtError("it checks out what may not be the default branch, and that code could write too")
    if not file.is_jenkinsfile and has_alias(file.text):
        raise _DoubtError("it has a YAML alias, so an edit in one place may change another")


def _edit_of_switch(file: CiFile, switch: Switch) -> Splice:
    if switch.flag is not None:
        return Splice(switch.flag.start, switch.flag.end, '"true"')
    start, end = 0, len(file.code)
    if switch.step:
        start, end = switch.step["run"].start, switch.step["run"].end
    commands = list(BOT_COMMAND.finditer(file.code, start, end))
    if len(commands) != 1:
        raise _DoubtError("its script does not name `flakewarden run` or `flakewarden act` just once")
    return Splice(commands[0].end(), commands[0].end(), " --apply")


def _edits_of_permissions(switch: Switch) -> list[Splice]:
    if switch.job is None:
        return []
    edits = []
    for name in switch.writes:
        level = table_at(switch.job.table, "permissions").get(name)
        if not isinstance(level, Scalar) or level not in ("read", "write"):
            raise _DoubtError(f"the job {switch.job.name} no longer has `{name}: read` under its own permissions")
        edits.append(Splice(level.start, level.end, "write"))
    return edits


def _by_hand(file: CiFile) -> str:
    switch = switch_of(file)
    edit = "add --apply to the `flakewarden run` or `flakewarden act` that should write"
    if file.path == _COMMAND_WORKFLOW:
        edit = 'set APPLY to "true"'
    if not file.is_jenkinsfile:
        levels = ", ".join(f"`{name}: write`" for name in switch.writes) if switch else "the permissions to write"
        edit += f", and give its job {levels}"
    return f"Undo that, or if it is safe, {edit}"
