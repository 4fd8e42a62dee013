"""Finds the platforms in a condition, and what is left of the condition when one of them is taken out.

One rule covers every condition: the platform's predicate becomes false, and the rest is simplified. So `A or ROCM`
becomes `A`, and `ROCM and B` goes whole. A predicate is anything like `TEST_WITH_ROCM`, `runtime.is_hip`,
`torch.version.hip is not None` or `device_matches(["rocm"])`, or a name that the project defines as one of those.
Names are resolved by Python's rules of scope, so a parameter or a rebound name is not taken for the predicate.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from bot.settings.load import Settings
from bot.skips.analysis.condition_edits import (
    ConditionEdit,
    Platforms,
    joined,
    looks_like_capability,
    names_capability,
    only_part_of,
    through_alias,
    uncertain,
)
from bot.skips.analysis.steps import Drop
from bot.skips.analysis.syntax import Elements, name_or_callee, returned_value, text_of
from bot.skips.vocabulary import Vocabulary, parse_condition
from bot.sourcecode.modules import MAX_HOPS, Meaning, Module, Modules
from bot.sourcecode.python import Function
from bot.sourcecode.scopes import Binder, Imported, Turn

# A string such as "cuda" names a platform only where it is compared with something like these.
_SUBJECT = re.compile(
    r"platform|device|backend|system|machine|arch|target|os\.name|gpu|accelerator|uname|__version__|\bdev\b", re.I
)
_SYSTEMS = ("windows", "macos", "linux", "arm")
_TEST_CONTEXTS = ("self", "cls", "request", "config")  # parameters that can tell about the machine
_MEANS_ABSENT = (None, False, 0, "", "0", (0, 0))
_MEANS_PRESENT = (True, "1")


class Conditions:
    """Reads the conditions of one project.

    In these methods, `value` is the value of the condition that leads to the skip, and `hops` is how many more aliases
    may be followed.
    """

    def __init__(self, settings: Settings, modules: Modules) -> None:
        self.modules = modules
        self.vocabulary = Vocabulary(settings)
        self._definitions: dict[tuple[str, int, int, bool], Platforms] = {}
        self._configured = set(self.vocabulary.expressions)
        self._configured_names: set[str] = set()
        for name, platform in settings.platforms.items():
            if platform.condition:
                self._learn(name, platform.condition, platform.condition_import or "")

    def _learn(self, ci_platform: str, condition: str, import_statement: str) -> None:
        """Takes in a CI platform's condition from the settings.

        A CI platform whose condition is a usual spelling is that known platform. Any other is a platform of its own.
        """
        node = parse_condition(condition)
        known: Platforms = {}
        if not isinstance(node, ast.BoolOp):
            known = self.platforms_in(node, True, Module.empty())
        if len(known) == 1 and all(edit.goes_whole for edit in known.values()):
            (platform,) = known
            self.vocabulary.equate(ci_platform, platform)
        else:
            self.vocabulary.learn(condition, ci_platform)
        self._configured.add(ast.unparse(node))
        _, _, imported_names = import_statement.partition("import ")
        self._configured_names.update(re.findall(r"\w+", imported_names))

    def is_configured(self, node: ast.AST) -> bool:
        """Whether a node is a condition that the settings give for a platform."""
        if not self._configured or not isinstance(node, ast.expr):
            return False
        return ast.unparse(node) in self._configured

    def is_configured_name(self, name: str) -> bool:
        """Whether the settings tell `skips add` to import a name."""
        return name in self._configured_names

    def platforms_in(self, node: ast.expr, value: bool, module: Module, hops: int = MAX_HOPS) -> Platforms:
        """Finds the platforms that can give a condition this value."""
        if self.vocabulary.expressions:  # most projects configure none, and unparsing is slow
            platform = self.vocabulary.expressions.get(ast.unparse(node))
            if platform:
                return {platform: ConditionEdit()} if value else {}
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return self.platforms_in(node.operand, not value, module, hops)
        if isinstance(node, ast.NamedExpr):
            return through_alias(self.platforms_in(node.value, value, module, hops), node.target.id)
        if isinstance(node, ast.BoolOp):
            return self._in_operands(node, value, module, hops)
        if isinstance(node, ast.Compare) and len(node.ops) == 1:
            return self._in_comparison(node, value, module, hops)
        if isinstance(node, ast.Call):
            return self._in_call(node, value, module, hops)
        if isinstance(node, ast.IfExp):
            return self._in_conditional_expression(node, module, hops)
        if isinstance(node, ast.Subscript):  # `os.environ["TEST_WITH_ROCM"]`
            return self._by_name_alone(text_of(node.slice) or "", value)
        return self._in_name(node, value, module, hops)

    def platforms_along(self, path: Sequence[Turn], module: Module, hops: int = MAX_HOPS) -> Platforms:
        """Finds the platforms that the `if`s on the way to a statement let through."""
        platforms: Platforms = {}
        for turn in path:
            if turn.condition:
                platforms |= self.platforms_in(turn.condition, turn.sign, module, hops)
        return platforms

    def platforms_in_strings(self, container: Elements | ast.Call) -> Platforms:
        """Finds the platforms in a list of device names, or in the arguments of a call."""
        strings = container.elts if isinstance(container, Elements) else container.args
        by_platform = defaultdict(list)
        for string in strings:
            if platform := self.vocabulary.platform_of_value(text_of(string) or ""):
                by_platform[platform].append(string)
        platforms = {}
        for platform, own_strings in by_platform.items():
            if len(own_strings) == len(strings):
                platforms[platform] = ConditionEdit()
            else:
                platforms[platform] = ConditionEdit(drops=tuple(Drop(container, string) for string in own_strings))
        return platforms

    def _in_operands(self, node: ast.BoolOp, value: bool, module: Module, hops: int) -> Platforms:
        by_platform: dict[str, dict[ast.expr, ConditionEdit]] = defaultdict(dict)
        for operand in node.values:
            for platform, edit in self.platforms_in(operand, value, module, hops).items():
                by_platform[platform][operand] = edit
        # It takes every operand to make an `and` true, or to make an `or` false.
        needs_all = isinstance(node.op, ast.And) == value
        return {platform: joined(node, node.values, edits, needs_all) for platform, edits in by_platform.items()}

    def _in_conditional_expression(self, node: ast.IfExp, module: Module, hops: int) -> Platforms:
        if_true = self.platforms_in(node.test, True, module, hops)
        if_false = self.platforms_in(node.test, False, module, hops)
        platforms = if_true | if_false
        if not platforms:
            return {}
        edit = ConditionEdit(part_of="a conditional expression", is_capability=looks_like_capability(node))
        return dict.fromkeys(platforms, edit)

    def _in_comparison(self, node: ast.Compare, value: bool, module: Module, hops: int) -> Platforms:
        operator = node.ops[0]
        if isinstance(operator, ast.Eq | ast.Is | ast.In):
            sides_match = value
        elif isinstance(operator, ast.NotEq | ast.IsNot | ast.NotIn | ast.Gt):
            sides_match = not value
        else:
            return {}

        subject = node.left
        other = node.comparators[0]
        if isinstance(subject, ast.Constant):
            subject, other = other, subject

        literal = _literal(other)
        if literal in _MEANS_ABSENT:  # `torch.version.hip is None`, `ROCM_VERSION > (0, 0)`
            return self.platforms_in(subject, not sides_match, module, hops)
        if isinstance(operator, ast.Gt):  # anything but zero is a version
            return {}
        if literal in _MEANS_PRESENT:
            return self.platforms_in(subject, sides_match, module, hops)
        if sides_match:
            return self._in_compared_strings(subject, other, module)
        return {}

    def _in_compared_strings(self, subject: ast.expr, strings: ast.expr, module: Module) -> Platforms:
        """Reads `device == "rocm"` or `sys.platform in ("win32", "darwin")`."""
        if isinstance(strings, Elements):
            platforms = self.platforms_in_strings(strings)
        else:
            platform = self.vocabulary.platform_of_value(text_of(strings) or "")
            platforms = {platform: ConditionEdit()} if platform else {}
        if not platforms or not _SUBJECT.search(ast.unparse(subject)):
            return {}
        if name := _own_data_in(subject, module):
            # A test's parameter can name the device that it runs on, but not the system.
            systems = {platform: edit for platform, edit in platforms.items() if platform in _SYSTEMS}
            return platforms | uncertain(systems, name)
        return platforms

    def _in_call(self, call: ast.Call, value: bool, module: Module, hops: int) -> Platforms:
        if not call.args:
            return self._in_name(call.func, value, module, hops)
        name = name_or_callee(call)
        first = call.args[0]
        if name == "bool":
            return self.platforms_in(first, value, module, hops)
        if name == "LazyVal" and isinstance(first, ast.Lambda):  # PyTorch's
            return self.platforms_in(first.body, value, module, hops)
        if name == "getattr" and len(call.args) > 1:
            return self._by_name_alone(text_of(call.args[1]) or "", value)
        if name in ("getattr", "getenv", "get"):
            return self._by_name_alone(text_of(first) or "", value)
        if name in ("any", "all") and isinstance(first, Elements):
            inside: Platforms = {}
            for element in first.elts:
                inside |= self.platforms_in(element, value, module, hops)
            return only_part_of(inside, f"{name}(...)")
        if name == "startswith" or "match" in name:
            return self._in_compared_strings(call.func, first, module) if value else {}
        return self._by_name_alone(module.real_name(call.func), value)

    def _by_name_alone(self, name: str, value: bool) -> Platforms:
        predicate = self.vocabulary.predicate(name)
        if predicate is None or not value:
            return {}
        return {predicate.platform: ConditionEdit(is_capability=predicate.is_capability)}

    def _in_name(self, node: ast.expr, value: bool, module: Module, hops: int) -> Platforms:
        name = _telling_name(node, module)
        meanings = self.modules.meanings(module, node) if name and hops else []
        if predicate := self.vocabulary.predicate(name):
            if not value:
                return {}
            platforms = self._by_name_alone(name, value)
            if all(self._fits_its_name(meaning, predicate.platform, hops) for meaning in meanings):
                return platforms
            return uncertain(platforms, name)
        return self._in_alias(name, meanings, value, hops)

    def _in_alias(self, name: str, meanings: list[Meaning], value: bool, hops: int) -> Platforms:
        """Reads a name that says nothing itself, by its definitions."""
        platforms: Platforms = {}
        for meaning in meanings:
            platforms |= self._in_meaning(meaning, value, hops)
        definitions_agree = all(self._in_meaning(meaning, value, hops) == platforms for meaning in meanings)
        is_set_under_an_if = any(_is_conditional_constant(meaning.binder) for meaning in meanings)
        if definitions_agree and not is_set_under_an_if:
            platforms = through_alias(platforms, name)
        else:
            platforms = uncertain(platforms, name)
        if platforms and names_capability(name):
            return {platform: replace(edit, is_capability=True) for platform, edit in platforms.items()}
        return platforms

    def _in_meaning(self, meaning: Meaning, value: bool, hops: int) -> Platforms:
        definition = meaning.binder.value
        if isinstance(definition, Function):
            definition = returned_value(definition)
        if definition is None:
            return {}
        if isinstance(definition, Imported):
            return self._by_name_alone(definition.name or "", value)
        key = (meaning.home.file, definition.lineno, definition.col_offset, value)
        if key not in self._definitions:
            self._definitions[key] = {}  # ends a cycle
            if not isinstance(definition, ast.Constant):
                self._definitions[key] = self.platforms_in(definition, value, meaning.home, hops - 1)
            elif bool(definition.value) == value:  # `if ROCM: BROKEN = True`
                self._definitions[key] = self.platforms_along(meaning.binder.path, meaning.home, hops - 1)
        return self._definitions[key]

    def _fits_its_name(self, meaning: Meaning, platform: str, hops: int) -> bool:
        """Whether a name such as `IS_WINDOWS` still means its platform, and has not been shadowed or rebound."""
        binder = meaning.binder
        if isinstance(binder.value, Imported):
            return True
        defined_as = self._in_meaning(meaning, True, hops)
        if platform in defined_as and defined_as[platform].goes_whole:
            return True
        if binder.value is None:  # a parameter or a loop's variable
            return False
        if platform in defined_as and len(defined_as) > 1:  # it covers other platforms too
            return False

        # The source does not tell, so the name is believed where the project defines it, or gives it a fallback.
        if isinstance(binder.value, Function):
            return True
        scopes = meaning.home.scopes
        namesakes = scopes.binders(scopes.tree).get(binder.name, [])
        if namesakes == [binder]:
            return True
        return binder in namesakes and _is_fallback(binder)


def _telling_name(node: ast.expr, module: Module) -> str:
    """Gives the last name of `a.b.c`, but two for `torch.cuda.is_available` and `torch.version.hip`."""
    name = module.real_name(node)
    if not isinstance(node, ast.Attribute):
        return name
    owner = name_or_callee(node.value)
    if name == "is_available" or owner == "version":
        return f"{owner}_{name}"
    return name


def _is_conditional_constant(binder: Binder) -> bool:
    return bool(binder.path) and isinstance(binder.value, ast.Constant)


def _is_fallback(binder: Binder) -> bool:
    """Whether a binder gives a constant that is false, or that a function sets later."""
    if not isinstance(binder.value, ast.Constant):
        return False
    return not binder.value.value or binder.is_remote


def _own_data_in(subject: ast.expr, module: Module) -> str | None:
    """Finds a name in an expression that is the test's own data, and so asks the machine nothing."""
    for node in ast.walk(subject):
        if not isinstance(node, ast.Name) or node.id in _TEST_CONTEXTS:
            continue
        if any(_is_own_data(binder) for binder in module.scopes.reaching(node)):
            return node.id
    return None


def _is_own_data(binder: Binder) -> bool:
    """Whether a binder is a parameter, a loop's variable, a literal, or a stand-in for `sys` or `os`."""
    if binder.name in ("sys", "os"):
        return not isinstance(binder.value, Imported)
    return binder.is_parameter or isinstance(binder.statement, ast.For) or isinstance(binder.value, ast.Constant)


def _literal(node: ast.expr) -> object:
    """Gives the value of a constant or a tuple of them. Any other node comes back as it is, and equals no value."""
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.Tuple) and all(isinstance(element, ast.Constant) for element in node.elts):
        return ast.literal_eval(node)
    return node
