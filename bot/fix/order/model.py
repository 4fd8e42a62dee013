"""Which state a test is to put back, and where. These come from remote trials too, so they hold only names."""

import keyword
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from bot.fix.model import Change, ChangeRecord


def _as_identifier(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise ValueError("must be a name in Python")
    return name


Identifier = Annotated[str, Field(max_length=200), AfterValidator(_as_identifier)]
DottedName = Annotated[tuple[Identifier, ...], Field(max_length=20)]


class StateKind(StrEnum):
    """What sort of state it is. bot/probe/snapshots reads each of them."""

    VARIABLE = "variable"  # of a module, a class or an object that a module holds
    ENVIRONMENT = "environment"
    FOLDER = "folder"
    FILE = "file"
    RECURSION_LIMIT = "recursion_limit"
    MOCK = "mock"  # that was started and never stopped
    LOGGING = "logging"
    LOG_LEVEL = "log_level"  # of one logger
    LOGGER = "logger"  # its handlers, filters and switches
    DECIMAL = "decimal"
    ERRSTATE = "errstate"
    PRINTOPTIONS = "printoptions"
    DEFAULT_DTYPE = "default_dtype"
    GRAD_MODE = "grad_mode"
    PYTHON_GENERATOR = "python_generator"
    NUMPY_GENERATOR = "numpy_generator"
    TORCH_GENERATOR = "torch_generator"

    @property
    def is_generator(self) -> bool:
        return self in (StateKind.PYTHON_GENERATOR, StateKind.NUMPY_GENERATOR, StateKind.TORCH_GENERATOR)


KIND_NAMES = {
    StateKind.ENVIRONMENT: "the environment",
    StateKind.FOLDER: "the working folder",
    StateKind.FILE: "a file",
    StateKind.RECURSION_LIMIT: "the recursion limit",
    StateKind.MOCK: "a mock",
    StateKind.LOG_LEVEL: "the level of a logger",
    StateKind.LOGGER: "the set-up of a logger",
    StateKind.LOGGING: "the level of logging.disable",
    StateKind.DECIMAL: "the decimal context",
    StateKind.ERRSTATE: "numpy's errstate",
    StateKind.PRINTOPTIONS: "numpy's printoptions",
    StateKind.DEFAULT_DTYPE: "torch's default dtype",
    StateKind.GRAD_MODE: "torch's grad mode",
    StateKind.PYTHON_GENERATOR: "the seed of random's global generator",
    StateKind.NUMPY_GENERATOR: "the seed of numpy's global generator",
    StateKind.TORCH_GENERATOR: "the seed of torch's global generator",
}


class Container(StrEnum):
    """What a variable holds, where its contents were changed."""

    LIST = "list"
    DICT = "dict"
    SET = "set"
    ARRAY = "array"
    CACHE = "cache"  # a function with `lru_cache`
    DEFAULTS = "defaults"  # a function with a list, a dict or a set as a default argument


class RestoreScope(StrEnum):
    """Where the state is saved and put back, from the smallest edit to the widest."""

    STATEMENT = "statement"  # the statement that sets it becomes one that undoes itself
    TEST = "test"
    EACH_TEST = "each_test"  # of the class, or with no class, of the file
    CLASS = "class"  # around all of its tests together, for what a class's set-up leaks
    MODULE = "module"


class RestoredState(ChangeRecord):
    """One piece of state. All but `kind` and `path` is about a variable."""

    kind: StateKind
    module: DottedName = ()  # empty for the edited file itself
    path: DottedName = ()  # from the module to the variable, or a logger's name
    rebound: bool = False  # it was given another value
    container: Container | None = None
    nested: bool = False  # something inside its contents was changed

    @model_validator(mode="after")
    def _check_variable(self) -> Self:
        is_complete = self.path and (self.rebound or self.container)
        if self.kind is StateKind.VARIABLE and not is_complete:
            raise ValueError("a variable needs a path, and the way in which it was changed")
        return self

    @property
    def name(self) -> str:
        return KIND_NAMES.get(self.kind) or ".".join([*self.module, *self.path])


class RestoreChange(Change):
    """The state that one test, or all the tests of a class or a file, are to put back. `line` is only for people."""

    kind: Literal["restore"] = "restore"
    states: tuple[RestoredState, ...] = Field(min_length=1, max_length=20)
    scope: RestoreScope
    classes: DottedName = ()  # the outermost first
    function: Identifier | None = None  # for the scopes of one test
    unittest: bool = False  # the class is a TestCase
