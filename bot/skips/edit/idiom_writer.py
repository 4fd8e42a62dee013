"""Spells a new skip as its project would.

The decorator is one that the file has for the platform, called the way that its definition asks. Else it is unittest's
or pytest's, with a predicate. That is the `condition` in the settings, else one that the file or a neighbour uses, else
the usual one. Where the idiom has no place for a reason, the reason becomes a trailing comment.
"""

import ast
import json
from collections.abc import Iterator

from bot.skips.analysis.condition_edits import ConditionEdit
from bot.skips.analysis.marks import MarkForm, SkipMark
from bot.skips.analysis.syntax import REASON_KEYWORDS, keyword, text_of, without_call
from bot.skips.edit.predicates import PredicateSearch, SkipCode, is_bound_early
from bot.skips.model import EVERYWHERE, Effect
from bot.skips.project import SkipProject
from bot.skips.vocabulary import is_plain_skip_name, parse_condition
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.flow import is_surely_bound
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Definition, Function, names_in
from bot.sourcecode.scopes import Imported

# Each begins with the module that it needs.
_USUAL_PREDICATES = {
    "windows": "sys.platform == 'win32'",
    "macos": "sys.platform == 'darwin'",
    "linux": "sys.platform == 'linux'",
    "arm": "platform.machine().lower() in ('arm64', 'aarch64')",
    "rocm": "torch.version.hip is not None",
    "cuda": "torch.version.cuda is not None",
    "xpu": "torch.xpu.is_available()",
}
# What a decorator that is used without a call names its one parameter.
_TEST_PARAMETERS = ("func", "fn", "f", "function", "test", "test_func", "test_item")


class IdiomWriter:
    """Spells the pieces of one new skip, for one module and one platform."""

    def __init__(self, project: SkipProject, module: Module, ci_platform: str, reason: str) -> None:
        self.project = project
        self.module = module
        self.ci_platform = ci_platform
        self.platform = project.vocabulary.family(ci_platform)
        self.reason = reason
        self.module_names: set[str] = set()  # those that the code spelt so far takes from the module
        self._quote = _usual_quote(module.source.text)

        is_one_linux_job = self.platform == "linux" and ci_platform.lower() != "linux"
        if is_one_linux_job and not self._configured_predicate():
            # Most of CI is Linux, and a skip for one of its jobs must not take all.
            raise self._no_predicate()

    def quoted(self, text: str) -> str:
        """Writes a string literal in the file's own quotes and encoding."""
        literal = json.dumps(text, ensure_ascii=False)
        has_quotes = "'" in text or '"' in text
        if self._quote == "'" and not has_quotes:
            literal = f"'{literal[1:-1]}'"
        encoding = self.module.source.encoding.removesuffix("-sig")
        return literal.encode(encoding, "backslashreplace").decode(encoding)

    def library(self, name: str) -> SkipCode:
        """Names a module such as `pytest`, under the name that the file has for it."""
        for alias, value in self.module.names.items():
            if alias != name and value == Imported(name, None) and is_bound_early(self.module, alias):
                self.module_names.add(alias)
                return SkipCode(alias, (f"import {name} as {alias}",))
        self.module_names.add(name)
        return SkipCode(name, (f"import {name}",))

    def predicate(self) -> SkipCode:
        """Writes an expression that is true on the platform, and nowhere else."""
        search = PredicateSearch(self.project, self.module, self.platform)
        code = self._configured_predicate() or search.find() or self._usual_predicate()
        if code is None:
            raise self._no_predicate()
        self.module_names |= names_in(parse_condition(code.text))
        return code

    def skip_if(self, with_unittest: bool) -> SkipCode:
        """Writes unittest's or pytest's own decorator."""
        library = self.library("unittest" if with_unittest else "pytest")
        reason = self.quoted(self.reason)
        if self.platform == EVERYWHERE:
            call = f"skip({reason})" if with_unittest else f"mark.skip(reason={reason})"
            return SkipCode(f"{library.text}.{call}", library.imports)
        predicate = self.predicate()
        if with_unittest:
            call = f"skipIf({predicate.text}, {reason})"
        else:
            call = f"mark.skipif({predicate.text}, reason={reason})"
        return SkipCode(f"{library.text}.{call}", predicate.imports + library.imports)

    def decorator(self, with_unittest: bool, line: int) -> SkipCode:
        """Writes the decorator for a function that begins on this line."""
        if self.platform == EVERYWHERE:
            return self.skip_if(with_unittest)
        for node, mark in self._marks_for_platform():
            if with_unittest and mark.form is MarkForm.ALIAS and "mark." in self._alias_code(node):
                # Under `python -m unittest`, a pytest mark does nothing.
                continue
            if not self._means_the_same_at(line, node):
                continue
            if code := self._reuse(node, mark):
                return code
        return self.skip_if(with_unittest)

    def _configured_predicate(self) -> SkipCode | None:
        for name in (self.ci_platform, self.platform):
            settings = self.project.settings.platforms.get(name)
            if settings and settings.condition:
                imports = (settings.condition_import,) if settings.condition_import else ()
                return SkipCode(settings.condition.strip(), imports)
        return None

    def _usual_predicate(self) -> SkipCode | None:
        if self.platform not in _USUAL_PREDICATES:
            return None
        needed, _, rest = _USUAL_PREDICATES[self.platform].partition(".")
        if needed == "torch" and not self.module.is_import_of("torch", "torch"):
            # The project may not use PyTorch at all.
            return None
        library = self.library(needed)
        rest = rest.replace("'", self._quote)
        return SkipCode(f"{library.text}.{rest}", library.imports)

    def _no_predicate(self) -> CannotEdit:
        return CannotEdit(
            f"cannot tell how this project recognises {self.ci_platform}: in flakewarden.toml, "
            f"set condition and condition_import under [platforms.{json.dumps(self.ci_platform)}]"
        )

    def _marks_for_platform(self) -> Iterator[tuple[ast.expr, SkipMark]]:
        """Finds the file's skips of just this platform: those in use, and then those that it only has a name for."""
        candidates = []
        for node in ast.walk(self.module.tree):
            if isinstance(node, Definition):
                candidates += node.decorator_list
        candidates += [ast.Name(name) for name in self.module.names if self.project.vocabulary.decorator(name)]
        for candidate in candidates:
            mark = self.project.marks.read(candidate, self.module)
            if mark and self._skips_just_the_platform(candidate, mark):
                yield candidate, mark

    def _skips_just_the_platform(self, node: ast.expr, mark: SkipMark) -> bool:
        if mark.effect is not Effect.SKIP or mark.platforms != {self.platform: ConditionEdit()}:
            return False
        if mark.form is MarkForm.NAMED and not self._is_general(self.module.real_name(without_call(node))):
            return False
        # An alias for `ROCM and B` skips less.
        return " and " not in self._alias_code(node)

    def _is_general(self, name: str) -> bool:
        """Whether a decorator's name says that it works anywhere. `skipCUDAIfRocm` works only in some classes."""
        if is_plain_skip_name(name) and self.project.vocabulary.decorator(name):
            return True
        return any(name in spellings.decorators for spellings in self.project.settings.skips.platforms.values())

    def _alias_code(self, node: ast.expr) -> str:
        """Gives the conditions and dotted names in the definition of an alias or a pair, without its reason."""
        alias = without_call(node)
        if isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Starred):
            alias = node.args[0].value
        _, definition = self.project.modules.definition(self.module, alias) or (None, None)
        if not isinstance(definition, ast.expr):
            return ""
        pieces = [inner for inner in ast.walk(definition) if isinstance(inner, ast.BoolOp | ast.Attribute)]
        return " ".join(ast.unparse(piece) for piece in pieces)

    def _means_the_same_at(self, line: int, decorator: ast.expr) -> bool:
        """Whether every name in a decorator from elsewhere in the file has the same value on another line."""
        scopes = self.module.scopes
        for node in ast.walk(decorator):
            if not isinstance(node, ast.Name):
                continue
            binders = scopes.reaching(node)
            if len(binders) > 1 or binders != scopes.binders(self.module.tree).get(node.id, []):
                return False
            if binders and not is_surely_bound(node.id, self.module.tree.body, line):
                return False
        return True

    def _reuse(self, node: ast.expr, mark: SkipMark) -> SkipCode | None:
        """Writes another use of one of the file's skips, or gives None if it is not clear how that is called."""
        name = ast.unparse(without_call(node))
        is_bare_alias = mark.form is MarkForm.ALIAS and not isinstance(node, ast.Call)
        if is_bare_alias or mark.form is MarkForm.PAIR:
            return SkipCode(ast.unparse(node), comment=self.reason)
        if mark.form is MarkForm.DEVICES:
            return SkipCode(f"{name}({self.quoted(self.platform)})", comment=self.reason)
        if mark.form is not MarkForm.NAMED:
            return None
        # Bare use of a factory would swap the test for a decorator, which passes without running.
        if found := self.project.modules.definition(self.module, without_call(node)):
            _, definition = found
            return self._as_defined(name, definition)
        return self._as_used(name, node)

    def _as_used(self, name: str, node: ast.expr) -> SkipCode | None:
        if not isinstance(node, ast.Call):
            # A node with no line is a name that the file imports but never uses, so nothing shows how it is called.
            return SkipCode(name, comment=self.reason) if hasattr(node, "lineno") else None
        if given := keyword(node, *REASON_KEYWORDS):
            return SkipCode(f"{name}({given.arg}={self.quoted(self.reason)})")
        if len(node.args) == 1 and text_of(node.args[0]) is not None:
            return SkipCode(f"{name}({self.quoted(self.reason)})")
        if node.args or node.keywords:
            return None
        return SkipCode(f"{name}()", comment=self.reason)

    def _as_defined(self, name: str, definition: ast.expr | Function) -> SkipCode | None:
        if not isinstance(definition, Function):
            # A `partial` still waits for some of its arguments.
            return None if "partial" in ast.unparse(definition) else SkipCode(name, comment=self.reason)
        parameters = definition.args
        positional = [parameter.arg for parameter in (*parameters.posonlyargs, *parameters.args)]
        required = positional[: len(positional) - len(parameters.defaults)]
        reason_parameter = _reason_parameter(definition)
        if reason_parameter and required in ([], [reason_parameter]):
            if positional[:1] == [reason_parameter]:
                return SkipCode(f"{name}({self.quoted(self.reason)})")
            return SkipCode(f"{name}({reason_parameter}={self.quoted(self.reason)})")
        if len(required) == 1 and required[0] in _TEST_PARAMETERS:
            return SkipCode(name, comment=self.reason)
        if positional or parameters.vararg:
            return None
        return SkipCode(f"{name}()", comment=self.reason)


def _reason_parameter(function: Function) -> str | None:
    for parameter in (*function.args.args, *function.args.kwonlyargs):
        if parameter.arg in REASON_KEYWORDS:
            return parameter.arg
    return None


def _usual_quote(text: str) -> str:
    """Gives the quote that a file uses most, apart from its docstrings."""
    double_quotes = text.replace('"""', "").count('"')
    return "'" if text.count("'") > double_quotes else '"'
