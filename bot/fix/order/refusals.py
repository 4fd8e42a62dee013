"""Decides which leaks get no patch, and says why."""

import ast
import re
from collections.abc import Sequence

from bot.fix.model import Refusal, RefusalKind
from bot.fix.order.leaks import ChangedState, Leak
from bot.fix.order.model import Container, StateKind
from bot.fix.tolerances.find.indexed_modules import Reader
from bot.probe.frames import is_test_code
from bot.sourcecode.python import Function, last_name, parse
from bot.support.formatting import counted
from collectors.test_ids import file_of

_MAX_NAMED = 3
_DEFAULTS_STEP = "Make None the default, and make a new object in each call."
# Words in the name of a function whose very purpose is to change shared state.
_SETTER = re.compile(
    r"(?:^|_)(?:set|setup|setitem|setattr|configure|config|(?:un|de)?register|enable|disable|use|switch|select|activate|deactivate"
    r"|(?:un)?install|init|initiali[sz]e|seed|reset|clear|override)(?:_|$)"
)
# The state of the whole process is nobody's own, so `init_weights` or `select_features` has no business with it.
_SETTER_OF_PROCESS = re.compile(r"^_*(?:set|setup|configure|enable|disable|reset|use)(?:_|$)|^_*init$|seed|logg")
_RESETTER = re.compile(r"reset|clear|clean|teardown")
_SHARED_ON_PURPOSE = re.compile(r"instance|singleton|registry|registered")


def in_a_list(names: Sequence[str]) -> str:
    names = list(dict.fromkeys(names))
    if len(names) > _MAX_NAMED:
        names = [*names[: _MAX_NAMED - 1], counted(len(names) - _MAX_NAMED + 1, "other")]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def what_happens(leak: Leak) -> str:
    """Says which tests make the victim fail, and by what state."""
    state = in_a_list([state.name for state in leak.states]) if leak.states else ""
    if leak.at_import:
        text = f"It passes alone, and fails once {file_of(leak.polluter)} has been imported"
    else:
        text = f"It passes alone, and fails after {in_a_list(leak.after)}"
    if not state:
        return f"{text}."
    who = "which" if leak.at_import or len(leak.after) == 1 else f"of which {leak.polluter}"
    return f"{text}, {who} leaves {state} changed."


def leaked_state(leak: Leak, why: str, next_step: str) -> Refusal:
    return Refusal(RefusalKind.LEAKED_STATE, f"{what_happens(leak)} {why}".strip(), next_step)


def refuse_leak_of_code_under_test(leak: Leak, read: Reader) -> Refusal | None:
    """A function that changes shared state in passing does so to its users too. A patch to the test would hide that."""
    for state in leak.states:
        if state.changed_in is None or _is_meant_to_change(state, read):
            continue
        file, line, function = state.changed_in
        why = f"The change is made by the code under test, in {function} ({file}:{line}), so it may be a real bug."
        if state.container is Container.DEFAULTS:
            return leaked_state(leak, why, _DEFAULTS_STEP)
        cure = f"Make {function} leave {state.name} as it found it."
        return leaked_state(leak, why, f"{cure} If the change is meant, undo it in {leak.polluter}.")
    return None


def caution(leaks: Sequence[Leak]) -> str:
    """Says what a reviewer must rule out, where the state is the code's own. Otherwise it is empty."""
    states = [state for leak in leaks for state in leak.states]
    for state in states:
        if state.changed_in:
            file, line, function = state.changed_in
            return (
                f"The change is made in {function} ({file}:{line}), which seems meant to keep state. "
                "Merge this only if its users may meet that state too."
            )
        if state.container is Container.CACHE:
            return "Merge this only if what the cached function reads cannot change in real use."
        if state.container and state.file and not is_test_code(state.file):
            return (
                f"That state is in {state.file}. "
                "Merge this only if it is meant to be shared, and no caller expects a copy of its own."
            )
    return ""


def _is_meant_to_change(state: ChangedState, read: Reader) -> bool:
    assert state.changed_in
    _, _, qualified_name = state.changed_in
    function = _in_snake_case(qualified_name.rpartition(".")[2])
    if state.container is Container.DEFAULTS:
        return False
    if state.kind is not StateKind.VARIABLE:
        return bool(_SETTER_OF_PROCESS.search(function))
    if _SETTER.search(function) and function != "__init__":
        return True
    if state.file is None:  # a library's
        return False
    if is_test_code(state.file) or state.container is Container.CACHE:
        return True
    if _SHARED_ON_PURPOSE.search(state.path[-1].lower()):
        return True
    if state.container is Container.DICT:  # a cache that gives one caller another's answer has too short a key
        return False
    return _has_reset(read(state.file), state.path[-1])


def _in_snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _has_reset(source: bytes, variable: str) -> bool:
    """Says whether a module offers a function that resets this variable, and so expects its users to call it."""
    try:
        tree = parse(source)
    except (SyntaxError, ValueError):  # a compiled module, or a newer Python's syntax
        return False
    for node in ast.walk(tree):
        is_resetter = isinstance(node, Function) and _RESETTER.search(node.name.lower())
        if is_resetter and any(last_name(inner) == variable for inner in ast.walk(node)):
            return True
    return False


def refuse_what_is_not_plain(leak: Leak, shared_set_ups: Sequence[str] = ()) -> Refusal | None:
    """`shared_set_ups` are those that run once for both the polluter and the victim."""
    if leak.at_import:
        next_step = f"Move that change from the top of {file_of(leak.polluter)} into a fixture that undoes it."
        return leaked_state(leak, "That happens before any test runs, so no test can put it back.", next_step)
    if not leak.states:
        return _refuse_unknown_state(leak, shared_set_ups)
    for state in leak.states:
        if refusal := _refuse_state(leak, state):
            return refusal
    return None


def _refuse_unknown_state(leak: Leak, shared_set_ups: Sequence[str]) -> Refusal:
    why = "Putting back the variables, settings and files that changed did not cure it."
    if shared_set_ups:
        why += f" The two tests share what is made by {in_a_list(shared_set_ups)}."
        return leaked_state(leak, why, f"If {leak.polluter} changes that, give it a copy, or make it for each test.")
    suspects = "a fixture's object, a thread, a closure, native state, or data outside the project"
    return leaked_state(leak, why, f"Look for what else {leak.polluter} leaves: {suspects}.")


def _refuse_state(leak: Leak, state: ChangedState) -> Refusal | None:
    polluter = leak.polluter
    if state.kind is StateKind.FILE:
        return leaked_state(leak, "", f"Make {polluter} work in a temporary folder, such as pytest's tmp_path.")
    if state.kind is StateKind.LOGGER:
        next_step = f"Make {polluter} put back that logger's `handlers`, `filters`, `propagate` and `disabled`."
        return leaked_state(leak, "", next_step)
    if state.container is Container.DEFAULTS:
        return leaked_state(leak, "All calls share that one object.", _DEFAULTS_STEP)
    if state.kind.is_generator and not state.seeded:
        why = "It relies on a seed that is set once for several tests, so any test that draws changes its inputs."
        next_step = "Give it a generator of its own, and then run `flakewarden fix --offset-seeds` on it."
        return leaked_state(leak, why, next_step)
    if state.added or state.descriptor:
        why = "That is a new attribute or a replaced method, which one assignment cannot put back."
        return leaked_state(leak, why, f"Set it with monkeypatch.setattr or mock.patch.object in {polluter}.")
    return None
