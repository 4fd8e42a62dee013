"""The code that saves each kind of state and puts it back, in the names that one file uses."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.fix.order.model import Container, RestoredState, StateKind
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.python import Import
from bot.sourcecode.scopes import imported

_CLASS_NAME = re.compile(r"[A-Z]\w*[a-z]")
_USUAL_IMPORTS = {"numpy": ("import numpy as np", "np"), "unittest.mock": ("from unittest import mock", "mock")}

# Of each setting: a word for it, its module, the call that reads it, and the function that writes it.
_SETTINGS = {
    StateKind.FOLDER: ("cwd", "os", "getcwd()", "chdir"),
    StateKind.RECURSION_LIMIT: ("recursion_limit", "sys", "getrecursionlimit()", "setrecursionlimit"),
    StateKind.LOGGING: ("logging", "logging", "root.manager.disable", "disable"),
    StateKind.DECIMAL: ("decimal_context", "decimal", "getcontext().copy()", "setcontext"),
    StateKind.ERRSTATE: ("errstate", "numpy", "geterr()", "seterr"),
    StateKind.PRINTOPTIONS: ("printoptions", "numpy", "get_printoptions()", "set_printoptions"),
    StateKind.DEFAULT_DTYPE: ("default_dtype", "torch", "get_default_dtype()", "set_default_dtype"),
    StateKind.GRAD_MODE: ("grad_mode", "torch", "is_grad_enabled()", "set_grad_enabled"),
    StateKind.PYTHON_GENERATOR: ("random_state", "random", "getstate()", "setstate"),
    StateKind.NUMPY_GENERATOR: ("numpy_random_state", "numpy", "random.get_state()", "random.set_state"),
    StateKind.TORCH_GENERATOR: ("torch_rng_state", "torch", "get_rng_state()", "set_rng_state"),
}
_SET_BY_KEYWORDS = (StateKind.ERRSTATE, StateKind.PRINTOPTIONS)


class Speller:
    """Writes a name as one file would, and collects the imports that the file lacks for it."""

    def __init__(self, tree: ast.Module) -> None:
        self._imports = [statement for statement in tree.body if isinstance(statement, Import)]
        self.missing_imports: dict[str, None] = {}  # an ordered set

    def spell(self, module: str, rest: str = "") -> str:
        """`rest` follows the module's name."""
        if known := self.known(module, rest):
            return known
        if _CLASS_NAME.match(rest):
            self.missing_imports[f"from {module} import {rest.partition('.')[0]}"] = None
            return rest
        package, _, name = module.rpartition(".")
        statement = f"from {package} import {name}" if package else f"import {name}"
        statement, name = _USUAL_IMPORTS.get(module, (statement, name))
        self.missing_imports[statement] = None
        return f"{name}.{rest}".rstrip(".")

    def known(self, module: str, rest: str = "") -> str | None:
        """Returns the spelling that the file's own imports give, if they give one. An empty module is the file."""
        if not module:
            return rest or f"{self.spell('sys', 'modules')}[__name__]"
        first = rest.partition(".")[0].partition("(")[0]
        for statement in self._imports:
            for alias in statement.names:
                name, origin = imported(statement, alias)
                if origin.name is None and alias.name == module:
                    return f"{alias.asname or module}.{rest}".rstrip(".")
                if origin.name is None and name == module:  # `import os.path` gives `os` too
                    return f"{name}.{rest}".rstrip(".")
                # A package may pass on what one of its modules defines.
                is_related = origin.module.startswith(".") or origin.module.split(".")[0] == module.split(".")[0]
                if is_related and origin.name == first:
                    return name + rest.removeprefix(first)
                if is_related and origin.name and f".{module}".endswith(f".{origin.module}.{origin.name}".lstrip(".")):
                    return f"{name}.{rest}".rstrip(".")
        return None


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The ways to have one piece of state put back. Each is code, a line to an item."""

    word: str  # for the name of a fixture
    # For a fixture: lines before and after its `yield`, or a context manager around that.
    save: tuple[str, ...] = ()
    restore: tuple[str, ...] = ()
    context: str | None = None
    # For unittest: the arguments of each `addCleanup`. With none, `context` is a patcher of `unittest.mock`.
    cleanups: tuple[str, ...] = ()
    monkeypatch: str | None = None  # for the top of a pytest test, where one line does it


def recipes_for(states: Sequence[RestoredState], speller: Speller) -> list[Recipe]:
    return list(dict.fromkeys(_recipe_for(state, speller) for state in states))


def _recipe_for(state: RestoredState, speller: Speller) -> Recipe:
    if state.kind in (StateKind.FILE, StateKind.LOGGER) or state.container is Container.DEFAULTS:
        raise CannotEdit(f"no patch puts {state.name} back")
    if state.kind is StateKind.MOCK:
        stop = speller.spell("unittest.mock", "patch.stopall")
        return Recipe(word="mocks", restore=(f"{stop}()",), cleanups=(stop,))
    if state.kind is StateKind.LOG_LEVEL:
        return _for_log_level(state, speller)
    if state.kind is StateKind.ENVIRONMENT:
        patcher = f"{speller.spell('unittest.mock', 'patch.dict')}({speller.spell('os', 'environ')})"
        return Recipe(word="environ", context=patcher)
    if state.kind is not StateKind.VARIABLE:
        return _for_setting(state.kind, speller)
    if state.rebound:
        return _for_rebinding(state, speller)
    return _for_contents(state, speller)


def _for_setting(kind: StateKind, speller: Speller) -> Recipe:
    word, module, reader, writer = _SETTINGS[kind]
    value = speller.spell(module, reader)
    write = speller.spell(module, writer)
    stars = "**" if kind in _SET_BY_KEYWORDS else ""
    return Recipe(
        word=word,
        save=(f"saved_{word} = {value}",),
        restore=(f"{write}({stars}saved_{word})",),
        cleanups=(f"{write}, {stars}{value}",),
        monkeypatch=f"monkeypatch.chdir({value})" if kind is StateKind.FOLDER else None,
    )


def _for_log_level(state: RestoredState, speller: Speller) -> Recipe:
    word = "_".join([*state.path[-1:], "log_level"])
    argument = f'"{".".join(state.path)}"' if state.path else ""
    logger = speller.spell("logging", f"getLogger({argument})")
    return Recipe(
        word=word,
        save=(f"saved_{word} = {logger}.level",),
        restore=(f"{logger}.setLevel(saved_{word})",),
        cleanups=(f"{logger}.setLevel, {logger}.level",),
    )


def _for_rebinding(state: RestoredState, speller: Speller) -> Recipe:
    *owners, name = state.path
    word = name.strip("_").lower()
    owner = speller.spell(".".join(state.module), ".".join(owners))
    is_own_global = not state.module and not owners
    value = name if is_own_global else f"{owner}.{name}"
    is_private = name.startswith("__")  # inside a class, Python would put that class's name in front of it
    if is_private:
        value = f'getattr({owner}, "{name}")'
    if state.container:
        value = _copy_of(value, state, speller)
    if is_own_global:
        return Recipe(
            word=word,
            save=(f"global {name}", f"saved_{word} = {value}"),
            restore=(f"{name} = saved_{word}",),
            cleanups=(f'setattr, {owner}, "{name}", {value}',),
        )
    return Recipe(
        word=word,
        save=(f"saved_{word} = {value}",),
        restore=(f'setattr({owner}, "{name}", saved_{word})' if is_private else f"{owner}.{name} = saved_{word}",),
        cleanups=(f'setattr, {owner}, "{name}", {value}',),
        monkeypatch=f'monkeypatch.setattr({owner}, "{name}", {value})',
    )


def _for_contents(state: RestoredState, speller: Speller) -> Recipe:
    """Other modules may hold the same object, so it is filled again, and not replaced."""
    word = state.path[-1].strip("_").lower()
    variable = speller.spell(".".join(state.module), ".".join(state.path))
    if state.container is Container.CACHE:
        return Recipe(
            word=f"{word}_cache", restore=(f"{variable}.cache_clear()",), cleanups=(f"{variable}.cache_clear",)
        )
    if state.container is Container.DICT and not state.nested:
        return Recipe(word=word, context=f"{speller.spell('unittest.mock', 'patch.dict')}({variable})")

    copied = _copy_of(variable, state, speller)
    save = (f"saved_{word} = {copied}",)
    if state.container is Container.ARRAY:
        cleanup = f"{speller.spell('numpy', 'copyto')}, {variable}, {copied}"
        return Recipe(word=word, save=save, restore=(f"{variable}[...] = saved_{word}",), cleanups=(cleanup,))
    fill = f"{variable}.extend" if state.container is Container.LIST else f"{variable}.update"
    return Recipe(
        word=word,
        save=save,
        restore=(f"{variable}.clear()", f"{fill}(saved_{word})"),
        cleanups=(f"{fill}, {copied}", f"{variable}.clear"),  # the last one runs first
    )


def _copy_of(value: str, state: RestoredState, speller: Speller) -> str:
    if state.nested:
        return f"{speller.spell('copy', 'deepcopy')}({value})"
    return f"{value}.copy()"
