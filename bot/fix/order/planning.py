"""The changes that could make one file's polluters put their state back, from the smallest to the widest."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from pydantic import ValidationError

from bot.fix.order.leaks import ChangedState, Leak
from bot.fix.order.model import RestoreChange, RestoredState, RestoreScope, StateKind
from bot.fix.order.polluter_file import find_definition
from bot.fix.tolerances.find.indexed_modules import Reader
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.python import parse
from collectors.test_ids import classes_of, file_of, function_name

_MAX_EDITED_TESTS = 3  # in one file; for more, one fixture or `setUp` is the smaller patch


def alternatives(read: Reader, leaks: Sequence[Leak]) -> Iterator[list[RestoreChange]]:
    """Yields each way to patch these leaks, whose polluters are all in one file. Only a replay shows which works."""
    functions = {(*classes_of(leak.polluter), function_name(leak.polluter)) for leak in leaks}
    scopes = list(RestoreScope)
    # Mocks are usually started in a set-up, and stopped for all of its tests.
    has_mocks = any(state.kind is StateKind.MOCK for leak in leaks for state in leak.states)
    if has_mocks or len(functions) > _MAX_EDITED_TESTS:
        scopes = [RestoreScope.EACH_TEST, RestoreScope.TEST, RestoreScope.CLASS, RestoreScope.MODULE]
    for scope in scopes:
        # A test may be inherited or generated, and a variable may have a name that no source can spell.
        with suppress(CannotEdit, ValidationError, SyntaxError):
            yield _changes(read, leaks, scope)


def _changes(read: Reader, leaks: Sequence[Leak], scope: RestoreScope) -> list[RestoreChange]:
    file = file_of(leaks[0].polluter)
    tree = parse(read(file))
    pytest_classes = {tuple(classes_of(leak.polluter)) for leak in leaks if not leak.is_unittest}
    is_for_whole_file = scope is RestoreScope.MODULE or (scope is RestoreScope.EACH_TEST and len(pytest_classes) > 1)

    by_place: dict[tuple[tuple[str, ...], str | None], list[Leak]] = {}
    for leak in leaks:
        classes = tuple(classes_of(leak.polluter))
        if scope in (RestoreScope.STATEMENT, RestoreScope.TEST):
            by_place.setdefault((classes, function_name(leak.polluter)), []).append(leak)
        elif is_for_whole_file and not leak.is_unittest:
            by_place.setdefault(((), None), []).append(leak)
        else:
            by_place.setdefault((classes, None), []).append(leak)

    changes = []
    for (classes, function), leaks_here in by_place.items():
        names = [*classes, function] if function else classes
        change = RestoreChange(
            file=file,
            line=find_definition(tree, names).lineno if names else 1,
            states=_merged([state for leak in leaks_here for state in leak.states], file),
            scope=scope,
            classes=classes,
            function=function,
            unittest=leaks_here[0].is_unittest,
        )
        changes.append(change)
    return changes


def _merged(states: Sequence[ChangedState], file: str) -> tuple[RestoredState, ...]:
    """One test may give a variable another value, and the next change its contents. The patch has to undo both."""
    merged = []
    for state in states:
        if state.kind is StateKind.LOG_LEVEL:
            merged.append(RestoredState(kind=state.kind, path=tuple(state.path)))
            continue
        if state.kind is not StateKind.VARIABLE:
            merged.append(RestoredState(kind=state.kind))
            continue
        same = [other for other in states if other.key == state.key]
        restored = RestoredState(
            kind=state.kind,
            module=() if state.file == file else tuple(state.module.split(".")),
            path=tuple(state.path),
            rebound=any(other.rebound for other in same),
            container=next((other.container for other in same if other.container), None),
            nested=any(other.nested for other in same),
        )
        merged.append(restored)
    return tuple(dict.fromkeys(merged))
