"""Whether code only asks a question, or may also change something. Only code that changes nothing can be dropped."""

import ast
import re
import sys
from collections.abc import Callable, Iterable, Sequence

from bot.skips.analysis.marks import Marks
from bot.skips.analysis.stops import stop_of
from bot.skips.analysis.syntax import last_name
from bot.skips.vocabulary import words_of
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Function, own_expressions
from bot.sourcecode.scopes import Turn, statements


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Built-in functions, and methods of strings, containers, paths and arrays, that give a value and do no more.
_VALUES = _words(
    """abs all any astype bool bytes callable copy count decode dict dim dir encode endswith enumerate exists filter
    find find_spec float format frozenset getattr getenv group hasattr id index int isinstance issubclass item items
    join keys len list lower lstrip map max min ndim numel partition range repr reversed round rsplit rstrip set shape
    size slice sorted split startswith str strip sum super tuple type upper values vars which zip machine system uname
    parse architecture processor python_implementation cpu_count dedent partial Path Decimal Fraction DecorateInfo
    SkipTest Skipped LazyVal getLogger TypeVar namedtuple defaultdict OrderedDict object"""
)
_REMARKS = _words("print warn warning info debug")
_ASKING = _words("is has have can should needs requires supports uses using")
_QUESTIONS = _ASKING | _words(
    """get version versions ver available support supported count capability capabilities match matches enabled
    disabled name arch devices properties info current default dtype type types size least equal exists num platform
    backend compiled built availability installed satisfies device bits iinfo finfo index limit"""
)
_ACTIONS = _words(
    """set setup init initialize initialise start stop create make build ensure install register load reset clear pop
    push add append extend insert update remove delete write save run launch connect open close acquire release enable
    disable seed next prepare configure allocate alloc warm warmup try assert fixture getfixturevalue send put"""
)
_CALCULATING = ("math", "operator", "itertools", "functools", "re", "platform", "os.path", "typing", "numpy")
_CHANGING = re.compile(r"random|^set|^save|^put|^load|copyto|^fill|^place|shuffle|testing|^assert|^i(add|sub|mul)$")
_PLAIN_DECORATORS = _words(
    "fixture wraps cache lru_cache cached_property contextmanager dataclass staticmethod classmethod property setter"
)
_FRESH = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp | ast.Constant | ast.Call
_MAX_DEPTH = 6  # of calls within calls


class Effects:
    """A function of the project is judged by its code. Any other is judged by its name."""

    def __init__(self, marks: Marks) -> None:
        self.marks = marks
        self.modules = marks.modules
        self.vocabulary = marks.vocabulary
        platforms = self.vocabulary.settings.platforms.values()
        self._trusted = {name.rpartition(".")[2] for one in platforms for name in one.decorators}
        self._functions: dict[tuple[str, int, bool], bool] = {}
        self._depth = 0

    def first(self, node: ast.AST, module: Module, is_question: bool = False) -> ast.AST | None:
        """The first part of an expression that may change something, other than by binding a name.

        Inside a function that is named as a question, `is_question` lets calls pass that show no sign of acting.
        """
        if isinstance(node, ast.Await | ast.Yield | ast.YieldFrom):
            return node
        if self.marks.conditions.is_configured(node):
            return None
        if isinstance(node, ast.Call) and not self._only_asks(node, module, is_question):
            return node
        return self._first_of(ast.iter_child_nodes(node), module, is_question)

    def in_block(self, block: list[ast.stmt], module: Module, is_question: bool = False) -> ast.AST | None:
        """The first part of some statements that may change something, other than by binding a name."""
        for statement, path in statements(block):
            if is_never_imported(path):
                continue
            if found := self._in_statement(statement, module, is_question):
                return found
        return None

    def can_drop_in(self, module: Module) -> Callable[[ast.expr], bool]:
        """Tells of a condition whether it neither binds nor changes anything."""

        def can_drop(condition: ast.expr) -> bool:
            binds = any(isinstance(node, ast.NamedExpr) for node in ast.walk(condition))
            return not binds and self.first(condition, module) is None

        return can_drop

    def _first_of(self, nodes: Iterable[ast.AST], module: Module, is_question: bool) -> ast.AST | None:
        return next(filter(None, (self.first(node, module, is_question) for node in nodes)), None)

    def _in_statement(self, statement: ast.stmt, module: Module, is_question: bool) -> ast.AST | None:
        if isinstance(statement, Function | ast.ClassDef):
            return self._in_definition(statement, module)
        if isinstance(statement, ast.Raise):
            return None
        parts = list(own_expressions(statement))
        for node in (inner for part in parts for inner in ast.walk(part)):
            is_stored = isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
            if is_stored and not _is_scratch(node, module):
                return statement
        if isinstance(statement, ast.AugAssign) and not _is_scratch(statement.target, module):
            return statement
        # A call whose value is thrown away is there for what it does.
        return self._first_of(parts, module, is_question and not isinstance(statement, ast.Expr))

    def _in_definition(self, definition: Function | ast.ClassDef, module: Module) -> ast.AST | None:
        """A decorator, a metaclass or a base class can enter what is being defined in a registry."""
        for decorator in definition.decorator_list:
            if last_name(decorator) not in _PLAIN_DECORATORS and not self.marks.read(decorator, module):
                return decorator
        if isinstance(definition, Function):
            return self.first(definition.args, module)
        if definition.keywords or "__init_subclass__" in module.source.text:
            return definition
        for base in definition.bases:
            origin = _origin(base, module)
            if origin and origin.partition(".")[0] not in sys.stdlib_module_names:
                return base
        return self.in_block(definition.body, module)

    def _only_asks(self, call: ast.Call, module: Module, is_question: bool) -> bool:
        name = module.real_name(call.func)
        if name in self._trusted or stop_of(call, module) or self.marks.read(call, module):
            return True
        if any(keyword.arg == "out" for keyword in call.keywords):
            return False
        meanings = self.modules.meanings(module, call.func)
        functions = [(one.home, one.binder.value) for one in meanings if isinstance(one.binder.value, Function)]
        asks = self._sounds_like_a_question(call, name)
        for home, function in functions:
            # One question that leads to another is not followed on through a library, down to its lazy start-up.
            is_believed = asks and is_question and (home.file != module.file or "test" not in home.file)
            if not is_believed and not self.is_inert(function, home, asks or is_question):
                return False
        if functions and len(functions) == len(meanings):
            return True
        if asks or _calculates(call, module):
            return True
        if name in _VALUES or name in _REMARKS:
            return name != "set" or isinstance(call.func, ast.Name)
        if isinstance(call.func, ast.Attribute) and _is_scratch(call.func.value, module) and is_question:
            return True
        return is_question and not _ACTIONS.intersection(words_of(name))

    def _sounds_like_a_question(self, call: ast.Call, name: str) -> bool:
        words = words_of(name)
        if self.vocabulary.predicate(name) or _ASKING.intersection(words[:1]):
            return True
        if words == ("get",):
            return bool(call.args)  # with no key, it takes from a queue
        acting = _ACTIONS.intersection(words) - ({"build"} if words[:1] != ("build",) else set())
        return bool(_QUESTIONS.intersection(words)) and not acting

    def is_inert(self, function: Function, module: Module, is_question: bool) -> bool:
        """Whether calling a function changes nothing that other code can see."""
        key = (module.file, function.lineno, is_question)
        if key not in self._functions:
            if self._depth >= _MAX_DEPTH:
                return False
            self._functions[key] = True  # a call of itself adds nothing
            self._depth += 1
            try:
                changes = _rebinds_shared_names(function, module) or self.in_block(function.body, module, is_question)
            finally:
                self._depth -= 1
            self._functions[key] = not changes
        return self._functions[key]


def is_never_imported(path: Sequence[Turn]) -> bool:
    """Whether a statement is only for a type checker, or for running its file as a script."""
    conditions = (ast.unparse(turn.condition) for turn in path if turn.sign and turn.condition)
    return any(code in ("__name__ == '__main__'", "TYPE_CHECKING", "typing.TYPE_CHECKING") for code in conditions)


def _root(node: ast.AST) -> ast.AST:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node


def _is_scratch(node: ast.AST, module: Module) -> bool:
    """Whether something belongs to a value that the code around it has just made."""
    root = _root(node)
    if not isinstance(root, ast.Name):
        return False
    chain = module.scopes.around(root)
    binders = module.scopes.binders(chain[-1]).get(root.id, [])
    is_own = bool(binders) and module.scopes.owner(root.id, chain) is chain[-1]
    made = [one.value for one in binders if not isinstance(one.statement, ast.AugAssign)]
    return is_own and all(_is_fresh(value) for value in made)


def _is_fresh(value: object) -> bool:
    if isinstance(value, ast.Call):
        return last_name(value) in ("list", "dict", "set", "copy", "split", "sorted", "defaultdict")
    return isinstance(value, _FRESH)


def _origin(node: ast.expr, module: Module) -> str | None:
    """The full name of something that comes from an import: `numpy.random.rand`."""
    if isinstance(node, ast.Attribute):
        owner = _origin(node.value, module)
        return owner and f"{owner}.{node.attr}"
    origin = module.import_of(node)
    return ".".join(filter(None, [origin.module, origin.name])) if origin else None


def _calculates(call: ast.Call, module: Module) -> bool:
    origin = _origin(call.func, module) or ""
    is_library = any(origin.startswith(f"{library}.") for library in _CALCULATING)
    return is_library and not any(_CHANGING.search(part) for part in origin.split("."))


def _rebinds_shared_names(function: Function, module: Module) -> bool:
    """A global that only the function itself reads is its cache, and does not count."""
    declared = [one for one, _ in statements(function.body) if isinstance(one, ast.Global | ast.Nonlocal)]
    names = {name for one in declared for name in one.names} & module.scopes.binders(function).keys()
    if not names:
        return False
    inside = set(ast.walk(function))
    reads = (node for node in ast.walk(module.tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
    is_read_elsewhere = any(node.id in names and node not in inside for node in reads)
    return is_read_elsewhere or not all(name.startswith("_") for name in names)
