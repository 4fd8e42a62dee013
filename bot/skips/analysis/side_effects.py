"""Tells whether code only asks a question, or may also change something. Only the first kind can be dropped.

A function of the project is judged by its body, and any other by its name: `get_version()` and `is_available()` only
ask, while `prepare()` may act. Binding a name does not count here, as `hazards` follows names on its own.
"""

import ast
import re
import sys
from collections.abc import Iterable, Sequence

from bot.skips.analysis.marks import Marks
from bot.skips.analysis.stops import stop_in_call
from bot.skips.analysis.syntax import keyword, name_or_callee
from bot.skips.vocabulary import words_of
from bot.sourcecode.modules import Meaning, Module
from bot.sourcecode.python import Definition, Function, own_expressions
from bot.sourcecode.scopes import Turn, statements

MAX_CALL_DEPTH = 6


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
# The words of names: those that begin a question, those that make one anywhere, and those that tell of an action.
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
# The functions of these libraries only calculate, but for those that have one of the words after them.
_CALCULATING = ("math", "operator", "itertools", "functools", "re", "platform", "os.path", "typing", "numpy")
_CHANGING = re.compile(r"random|^set|^save|^put|^load|copyto|^fill|^place|shuffle|testing|^assert|^i(add|sub|mul)$")
_PLAIN_DECORATORS = _words(
    "fixture wraps cache lru_cache cached_property contextmanager dataclass staticmethod classmethod property setter"
)
_NEW_VALUES = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp | ast.Constant
_NEW_VALUE_CALLS = _words("list dict set copy split sorted defaultdict")
_NOT_ON_IMPORT = ("__name__ == '__main__'", "TYPE_CHECKING", "typing.TYPE_CHECKING")


class SideEffects:
    """Finds side effects in the code of one project.

    In these methods, `is_question` says that the code lies inside a function that is named as a question. There, a call
    passes unless it shows a sign of acting. Anywhere else, it must show a sign of only asking.
    """

    def __init__(self, marks: Marks) -> None:
        self.marks = marks
        self.modules = marks.modules
        self.vocabulary = marks.vocabulary
        self._is_inert: dict[tuple[str, int, bool], bool] = {}
        self._depth = 0

    def in_expression(self, node: ast.AST, module: Module, is_question: bool = False) -> ast.AST | None:
        """Finds the first part of an expression that may change something."""
        if isinstance(node, ast.Await | ast.Yield | ast.YieldFrom):
            return node
        if self.marks.conditions.is_configured(node):
            return None
        if isinstance(node, ast.Call) and not self._only_asks(node, module, is_question):
            return node
        return self.in_expressions(ast.iter_child_nodes(node), module, is_question)

    def in_expressions(self, nodes: Iterable[ast.AST], module: Module, is_question: bool = False) -> ast.AST | None:
        for node in nodes:
            if effect := self.in_expression(node, module, is_question):
                return effect
        return None

    def in_block(self, block: list[ast.stmt], module: Module, is_question: bool = False) -> ast.AST | None:
        """Finds the first part of some statements that may change something."""
        for statement, path in statements(block):
            if never_runs_on_import(path):
                continue
            if effect := self._in_statement(statement, module, is_question):
                return effect
        return None

    def can_drop(self, condition: ast.expr, module: Module) -> bool:
        """Whether a condition neither binds nor changes anything."""
        if any(isinstance(node, ast.NamedExpr) for node in ast.walk(condition)):
            return False
        return self.in_expression(condition, module) is None

    def is_inert(self, function: Function, module: Module, is_question: bool) -> bool:
        """Whether calling a function changes nothing that other code can see."""
        key = (module.file, function.lineno, is_question)
        if key in self._is_inert:
            return self._is_inert[key]
        if self._depth >= MAX_CALL_DEPTH:
            return False
        self._is_inert[key] = True  # a call of itself adds nothing
        self._depth += 1
        try:
            acts = _rebinds_shared_names(function, module) or self.in_block(function.body, module, is_question)
        finally:
            self._depth -= 1
        self._is_inert[key] = not acts
        return not acts

    def _in_statement(self, statement: ast.stmt, module: Module, is_question: bool) -> ast.AST | None:
        if isinstance(statement, Definition):
            return self._in_definition(statement, module)
        if isinstance(statement, ast.Raise):
            return None
        expressions = list(own_expressions(statement))
        if any(_stores_into_shared_value(expression, module) for expression in expressions):
            return statement
        if isinstance(statement, ast.AugAssign) and not _is_scratch(statement.target, module):
            return statement
        if isinstance(statement, ast.Expr):
            # A call whose value is thrown away is there for what it does.
            is_question = False
        return self.in_expressions(expressions, module, is_question)

    def _in_definition(self, definition: Definition, module: Module) -> ast.AST | None:
        """Finds a decorator, a metaclass or a base class that could enter what is being defined in a registry."""
        for decorator in definition.decorator_list:
            if name_or_callee(decorator) not in _PLAIN_DECORATORS and not self.marks.read(decorator, module):
                return decorator
        if isinstance(definition, Function):
            return self.in_expression(definition.args, module)
        if definition.keywords or "__init_subclass__" in module.source.text:
            return definition
        for base in definition.bases:
            origin = _imported_name(base, module)
            if origin and origin.partition(".")[0] not in sys.stdlib_module_names:
                return base
        return self.in_block(definition.body, module)

    def _only_asks(self, call: ast.Call, module: Module, is_question: bool) -> bool:
        name = module.real_name(call.func)
        if self.vocabulary.is_configured_decorator(name):
            return True
        if stop_in_call(call, module) or self.marks.read(call, module):
            return True
        if keyword(call, "out"):  # NumPy and PyTorch write their result there
            return False

        asks = self._sounds_like_a_question(call, name)
        meanings = self.modules.meanings(module, call.func)
        if any(self._acts(meaning, module, asks, is_question) for meaning in meanings):
            return False
        if meanings and all(isinstance(meaning.binder.value, Function) for meaning in meanings):
            return True

        # There is no body to read, so the name has to tell.
        if asks or _calculates(call, module):
            return True
        if name == "set":  # `set(...)` makes a value, but `x.set(...)` acts
            return isinstance(call.func, ast.Name)
        if name in _VALUES or name in _REMARKS:
            return True
        if not is_question:
            return False
        if isinstance(call.func, ast.Attribute) and _is_scratch(call.func.value, module):
            return True
        return _ACTIONS.isdisjoint(words_of(name))

    def _acts(self, callee: Meaning, caller: Module, asks: bool, is_question: bool) -> bool:
        """Whether a callee is a function of the project whose body changes something. `asks` is what its name says."""
        function = callee.binder.value
        if not isinstance(function, Function):
            return False
        is_own_test_helper = callee.home.file == caller.file and "test" in callee.home.file
        if asks and is_question and not is_own_test_helper:
            # One question that leads to another is not followed on through a library, down to its lazy start-up.
            return False
        return not self.is_inert(function, callee.home, asks or is_question)

    def _sounds_like_a_question(self, call: ast.Call, name: str) -> bool:
        words = words_of(name)
        if self.vocabulary.predicate(name) or _ASKING.intersection(words[:1]):
            return True
        if words == ("get",):
            return bool(call.args)  # with no key, it takes from a queue
        actions = _ACTIONS.intersection(words)
        if words[:1] != ("build",):
            # After the first word, as in `get_build_version`, it is a noun.
            actions -= {"build"}
        return not actions and not _QUESTIONS.isdisjoint(words)


def never_runs_on_import(path: Sequence[Turn]) -> bool:
    """Whether a statement is only for a type checker, or for running its file as a script."""
    conditions = [turn.condition for turn in path if turn.sign and turn.condition]
    return any(ast.unparse(condition) in _NOT_ON_IMPORT for condition in conditions)


def _stores_into_shared_value(expression: ast.AST, module: Module) -> bool:
    """Whether an expression sets or deletes an attribute or an item of something that other code can see."""
    for node in ast.walk(expression):
        is_stored = isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
        if is_stored and not _is_scratch(node, module):
            return True
    return False


def _is_scratch(node: ast.AST, module: Module) -> bool:
    """Whether something belongs to a value that the code around it has just made."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    if not isinstance(node, ast.Name):
        return False
    chain = module.scopes.around(node)
    binders = module.scopes.binders(chain[-1]).get(node.id, [])
    if not binders or module.scopes.owner(node.id, chain) is not chain[-1]:
        return False
    values = [binder.value for binder in binders if not isinstance(binder.statement, ast.AugAssign)]
    return all(_is_new_value(value) for value in values)


def _is_new_value(value: object) -> bool:
    if isinstance(value, ast.Call):
        return name_or_callee(value) in _NEW_VALUE_CALLS
    return isinstance(value, _NEW_VALUES)


def _imported_name(node: ast.expr, module: Module) -> str | None:
    """Gives the full name of something that comes from an import, such as `numpy.random.rand`."""
    if isinstance(node, ast.Attribute):
        owner = _imported_name(node.value, module)
        return f"{owner}.{node.attr}" if owner else None
    origin = module.import_of(node)
    if origin is None:
        return None
    return f"{origin.module}.{origin.name}" if origin.name else origin.module


def _calculates(call: ast.Call, module: Module) -> bool:
    name = _imported_name(call.func, module) or ""
    if not any(name.startswith(f"{library}.") for library in _CALCULATING):
        return False
    return not any(_CHANGING.search(word) for word in name.split("."))


def _rebinds_shared_names(function: Function, module: Module) -> bool:
    """Whether a function assigns to a global. A private one that only the function reads is its cache, and is free."""
    declared: set[str] = set()
    for statement, _ in statements(function.body):
        if isinstance(statement, ast.Global | ast.Nonlocal):
            declared.update(statement.names)
    rebound = declared & module.scopes.binders(function).keys()
    if not rebound:
        return False
    if not all(name.startswith("_") for name in rebound):
        return True
    inside = set(ast.walk(function))
    for node in ast.walk(module.tree):
        is_read = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in rebound
        if is_read and node not in inside:
            return True
    return False
