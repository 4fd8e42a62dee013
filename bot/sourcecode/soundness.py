"""The last check of an edited Python file. It asks the compiler, and so shares no mistake with the editing code."""

import builtins
import symtable
import warnings
from collections.abc import Iterator
from functools import lru_cache

_MODULE_NAMES = frozenset(("__file__", "__path__", "__builtins__", "__annotations__", "__cached__", *dir(builtins)))

_Variable = tuple[tuple[str, ...], str]  # the names of the scopes that it is seen from, and its own


def harm_done(before: str, after: str) -> str | None:
    """What the edit broke, if anything: the new text does not compile, or a name has lost its meaning."""
    old_error, error = _compile_error(before), _compile_error(after)
    if error and error != old_error:
        return f"it would not compile ({error})"
    if old_error:
        return None
    old, new = _homes(before), _homes(after)
    # A name that only a star import explains was unknown before too, wherever it was read.
    unknown = {name for (_, name), homes in old.items() if "unknown" in homes}
    for variable, homes in new.items():
        name = variable[1]
        if "unknown" in homes and name not in unknown:
            return f"{name} would be undefined"
        if not homes - {"module"} <= old.get(variable, homes) or _became_the_modules(old.get(variable), homes):
            return f"{name} would mean something else"
    return None


def _became_the_modules(old: set[str] | None, new: set[str]) -> bool:
    """An unknown name may become the module's, as when its import is added."""
    return old is not None and "module" in new and not old & {"module", "unknown"}


@lru_cache(maxsize=2)  # a trial checks many edits of one text
def _compile_error(text: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "edited", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error.msg
    return None


@lru_cache(maxsize=2)
def _homes(text: str) -> dict[_Variable, set[str]]:
    """Where each variable lives. There can be several answers, as two functions may have one name."""
    with warnings.catch_warnings(action="ignore"):
        top = symtable.symtable(text, "edited", "exec")
    symbols = list(_symbols(top, ()))
    module_names = {
        symbol.get_name()
        for path, symbol in symbols
        if (not path or symbol.is_declared_global()) and (symbol.is_assigned() or symbol.is_imported())
    }
    homes: dict[_Variable, set[str]] = {}
    for path, symbol in symbols:
        name = symbol.get_name()
        if path and symbol.is_local():
            home = "local"
        elif symbol.is_free():
            home = "enclosing"
        elif name in module_names:
            home = "module"
        else:
            home = "builtin" if name in _MODULE_NAMES else "unknown"
        homes.setdefault((path, name), set()).add(home)
    return homes


def _symbols(table: symtable.SymbolTable, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], symtable.Symbol]]:
    for symbol in table.get_symbols():
        yield path, symbol
    for child in table.get_children():
        yield from _symbols(child, (*path, child.get_name()))
