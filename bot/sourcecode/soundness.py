"""The last check of an edited Python file. It asks the compiler, and so shares no mistake with the editing code."""

import builtins
import symtable
import warnings
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache

_BUILTIN_NAMES = frozenset(("__file__", "__path__", "__builtins__", "__annotations__", "__cached__", *dir(builtins)))

_ScopePath = tuple[str, ...]  # the names of the scopes that a variable is seen from
_Variable = tuple[_ScopePath, str]


class _Home(Enum):
    """Where a variable lives."""

    LOCAL = auto()
    ENCLOSING = auto()
    MODULE = auto()
    BUILTIN = auto()
    UNKNOWN = auto()


def harm_done(before: str, after: str) -> str | None:
    """What the edit broke, if anything: the new text does not compile, or a name has lost its meaning."""
    old_error = _compile_error(before)
    new_error = _compile_error(after)
    if new_error and new_error != old_error:
        return f"it would not compile ({new_error})"
    if old_error:
        return None  # a text that does not compile has no names to compare

    old_homes = _homes(before)
    # A name that only a star import explains was unknown before too, wherever it was read.
    unknown_before = {name for (_, name), homes in old_homes.items() if _Home.UNKNOWN in homes}
    for variable, homes in _homes(after).items():
        _, name = variable
        if _Home.UNKNOWN in homes and name not in unknown_before:
            return f"{name} would be undefined"
        if variable in old_homes and _has_moved(old_homes[variable], homes):
            return f"{name} would mean something else"
    return None


def _has_moved(old: set[_Home], new: set[_Home]) -> bool:
    gained = new - old
    if _Home.UNKNOWN in old:
        gained.discard(_Home.MODULE)  # an unknown name may become the module's, as when its import is added
    return bool(gained)


@lru_cache(maxsize=2)  # a trial checks many edits of one text
def _compile_error(text: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "edited", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error.msg
    return None


@lru_cache(maxsize=2)
def _homes(text: str) -> dict[_Variable, set[_Home]]:
    """Where each variable lives. There can be several answers, as two functions may have one name."""
    with warnings.catch_warnings(action="ignore"):
        top = symtable.symtable(text, "edited", "exec")
    symbols = list(_symbols(top, ()))

    module_names = set()
    for path, symbol in symbols:
        is_the_modules = not path or symbol.is_declared_global()
        if is_the_modules and (symbol.is_assigned() or symbol.is_imported()):
            module_names.add(symbol.get_name())

    homes: dict[_Variable, set[_Home]] = {}
    for path, symbol in symbols:
        homes.setdefault((path, symbol.get_name()), set()).add(_home_of(symbol, path, module_names))
    return homes


def _home_of(symbol: symtable.Symbol, path: _ScopePath, module_names: set[str]) -> _Home:
    if path and symbol.is_local():
        return _Home.LOCAL
    if symbol.is_free():
        return _Home.ENCLOSING
    if symbol.get_name() in module_names:
        return _Home.MODULE
    if symbol.get_name() in _BUILTIN_NAMES:
        return _Home.BUILTIN
    return _Home.UNKNOWN


def _symbols(table: symtable.SymbolTable, path: _ScopePath) -> Iterator[tuple[_ScopePath, symtable.Symbol]]:
    for symbol in table.get_symbols():
        yield path, symbol
    for child in table.get_children():
        yield from _symbols(child, (*path, child.get_name()))
