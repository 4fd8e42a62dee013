"""How a project spells a new skip: as the file does already, or else as its neighbours or its settings do."""

import ast
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from bot.skips.analysis.conditions import ConditionEdit
from bot.skips.analysis.import_effects import Loading
from bot.skips.analysis.marks import MarkForm, SkipMark
from bot.skips.analysis.syntax import REASON_KEYWORDS, expression_in, keyword, text_of
from bot.skips.model import EVERYWHERE, CannotEdit, Effect
from bot.skips.project import SkipProject
from bot.skips.vocabulary import is_plain, parse_condition
from bot.sourcecode.flow import is_surely_bound
from bot.sourcecode.modules import UNREADABLE, Module
from bot.sourcecode.python import Definition, Function, names_in
from bot.sourcecode.scopes import Imported

_NEIGHBOURS = 40  # files read in search of the project's predicate
_USUAL = {
    "windows": ("sys.platform == 'win32'", "sys"),
    "macos": ("sys.platform == 'darwin'", "sys"),
    "linux": ("sys.platform == 'linux'", "sys"),
    "arm": ("platform.machine().lower() in ('arm64', 'aarch64')", "platform"),
    "rocm": ("torch.version.hip is not None", "torch"),
    "cuda": ("torch.version.cuda is not None", "torch"),
    "xpu": ("torch.xpu.is_available()", "torch"),
}


@dataclass(frozen=True)
class SkipCode:
    text: str
    imports: tuple[str, ...] = ()
    comment: str = ""  # for a reason that the code has no place for


class IdiomWriter:
    def __init__(self, tree: SkipProject, module: Module, platform: str, reason: str) -> None:
        self.tree = tree
        self.module = module
        self.asked = platform
        self.platform = tree.vocabulary.family(platform)
        self.reason = reason
        self.module_names: set[str] = set()  # those that the code spelt so far takes from the module
        if self.platform == "linux" and platform.lower() != "linux" and not self._configured():
            raise self._unknown()  # most of CI is Linux: a skip for one of its jobs must not take all
        text = module.source.text
        self._quote = "'" if text.count("'") > text.replace('"""', "").count('"') else '"'

    def quoted(self, text: str) -> str:
        """A literal in the file's own quotes."""
        literal = json.dumps(text, ensure_ascii=False)
        if self._quote == "'" and not {"'", '"'} & set(text):
            literal = f"'{literal[1:-1]}'"
        encoding = self.module.source.encoding.removesuffix("-sig")
        return literal.encode(encoding, "backslashreplace").decode(encoding)

    def library(self, name: str) -> SkipCode:
        """`pytest` or `unittest`, under the name that the file has for it."""
        for local, binding in self.module.names.items():
            if binding == Imported(name, None) and local != name and _is_bound_early(self.module, local):
                self.module_names.add(local)
                return SkipCode(local, (f"import {name} as {local}",))
        self.module_names.add(name)
        return SkipCode(name, (f"import {name}",))

    def skip_if(self, with_unittest: bool) -> SkipCode:
        library = self.library("unittest" if with_unittest else "pytest")
        if self.platform == EVERYWHERE:
            call = "skip({})" if with_unittest else "mark.skip(reason={})"
            return SkipCode(f"{library.text}.{call.format(self.quoted(self.reason))}", library.imports)
        condition = self.predicate()
        call = "skipIf({}, {})" if with_unittest else "mark.skipif({}, reason={})"
        text = f"{library.text}.{call.format(condition.text, self.quoted(self.reason))}"
        return SkipCode(text, condition.imports + library.imports)

    def decorator(self, with_unittest: bool, line: int) -> SkipCode:
        """For a function that begins on this line."""
        if self.platform == EVERYWHERE:
            return self.skip_if(with_unittest)
        for node, mark in self._marks_in_use():
            # Under `python -m unittest`, a pytest mark does nothing.
            inert = with_unittest and mark.form is MarkForm.ALIAS and "mark." in self._definition_text(node)
            if not inert and self._is_bound(node, line) and (code := self._reuse(node, mark)):
                return code
        return self.skip_if(with_unittest)

    def _marks_in_use(self) -> Iterator[tuple[ast.expr, SkipMark]]:
        """Those on functions, and then those that the file imports or defines but does not use."""
        owners = [node for node in ast.walk(self.module.tree) if isinstance(node, Definition)]
        used = [node for owner in owners for node in owner.decorator_list]
        for node in [*used, *(ast.Name(name) for name in self.module.names if self.tree.vocabulary.decorator(name))]:
            mark = self.tree.marks.read(node, self.module)
            if mark and mark.effect is Effect.SKIP and list(mark.fates) == [self.platform]:
                fate = mark.fates[self.platform]
                if fate.whole and not fate.gate and self._is_only_the_platform(node, mark):
                    yield node, mark

    def _is_only_the_platform(self, node: ast.expr, mark: SkipMark) -> bool:
        """Not `ROCM and B`, and not `skipCUDAIfRocm`, which works only in some classes."""
        target = node.func if isinstance(node, ast.Call) else node
        if mark.form is MarkForm.NAMED:
            name = self.module.real_name(target)
            own = self.tree.settings.skips.platforms.values()
            says_just_that = is_plain(name) and self.tree.vocabulary.decorator(name)
            if not says_just_that and not any(name in one.decorators for one in own):
                return False
        return " and " not in self._definition_text(node)

    def _definition_text(self, node: ast.expr) -> str:
        target = node.func if isinstance(node, ast.Call) else node
        if isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Starred):
            target = node.args[0].value
        found = self.tree.modules.definition(self.module, target)
        if not found or isinstance(found[1], Function):
            return ""
        code = [one for one in ast.walk(found[1]) if isinstance(one, ast.BoolOp | ast.Attribute)]
        return " ".join(map(ast.unparse, code))

    def _is_bound(self, node: ast.expr, line: int) -> bool:
        """Whether a decorator from elsewhere in the file would mean the same on another line."""
        scopes = self.module.scopes
        for name in (one for one in ast.walk(node) if isinstance(one, ast.Name)):
            binders = scopes.reaching(name)
            if binders != scopes.binders(self.module.tree).get(name.id, []) or len(binders) > 1:
                return False
            if binders and not is_surely_bound(name.id, self.module.tree.body, line):
                return False
        return True

    def _reuse(self, node: ast.expr, mark: SkipMark) -> SkipCode | None:
        target = ast.unparse(node.func if isinstance(node, ast.Call) else node)
        if mark.form is MarkForm.PAIR or (mark.form is MarkForm.ALIAS and not isinstance(node, ast.Call)):
            return SkipCode(ast.unparse(node), comment=self.reason)
        if mark.form is MarkForm.DEVICES:
            return SkipCode(f"{target}({self.quoted(self.platform)})", comment=self.reason)
        if mark.form is not MarkForm.NAMED:
            return None
        # Bare use of a factory would swap the test for a decorator, which passes without running.
        found = self.tree.modules.definition(self.module, node.func if isinstance(node, ast.Call) else node)
        if found:
            return self._as_defined(target, found[1])
        if not isinstance(node, ast.Call):
            return SkipCode(target, comment=self.reason) if hasattr(node, "lineno") else None
        if given := keyword(node, *REASON_KEYWORDS):
            return SkipCode(f"{target}({given.arg}={self.quoted(self.reason)})")
        if len(node.args) == 1 and text_of(node.args[0]) is not None:
            return SkipCode(f"{target}({self.quoted(self.reason)})")
        return None if node.args or node.keywords else SkipCode(f"{target}()", comment=self.reason)

    def _as_defined(self, name: str, definition: ast.expr | Function) -> SkipCode | None:
        if not isinstance(definition, Function):
            return SkipCode(name, comment=self.reason) if "partial" not in ast.unparse(definition) else None
        arguments = definition.args
        positional = [one.arg for one in (*arguments.posonlyargs, *arguments.args)]
        required = positional[: len(positional) - len(arguments.defaults)]
        reason = next((one.arg for one in (*arguments.args, *arguments.kwonlyargs) if one.arg in REASON_KEYWORDS), None)
        if reason and required in ([], [reason]):
            by_position = positional[:1] == [reason]
            return SkipCode(f"{name}({'' if by_position else f'{reason}='}{self.quoted(self.reason)})")
        if len(required) == 1 and required[0] in ("func", "fn", "f", "function", "test", "test_func", "test_item"):
            return SkipCode(name, comment=self.reason)
        return SkipCode(f"{name}()", comment=self.reason) if not positional and not arguments.vararg else None

    def predicate(self) -> SkipCode:
        """An expression that is true on the platform, and nowhere else."""
        code = self._find_predicate()
        self.module_names |= names_in(parse_condition(code.text))
        return code

    def _find_predicate(self) -> SkipCode:
        if configured := self._configured():
            return configured
        if found := self._predicate_in(self.module):
            return replace(found, imports=())
        for module in self._neighbours():
            if (found := self._predicate_in(module)) and found.imports:
                return found
        text, needs = _USUAL.get(self.platform, ("", ""))
        if needs and (needs != "torch" or self.module.is_import_of("torch", "torch")):
            library = self.library(needs)
            return SkipCode(library.text + text.removeprefix(needs).replace("'", self._quote), library.imports)
        raise self._unknown()

    def _configured(self) -> SkipCode | None:
        platforms = self.tree.settings.platforms
        for about in filter(None, map(platforms.get, (self.asked, self.platform))):
            if about.condition:
                return SkipCode(about.condition.strip(), tuple(filter(None, [about.condition_import])))
        return None

    def _unknown(self) -> CannotEdit:
        return CannotEdit(
            f"cannot tell how this project recognises {self.asked}: in flakewarden.toml, "
            f"set condition and condition_import under [platforms.{json.dumps(self.asked)}]"
        )

    def _neighbours(self) -> Iterator[Module]:
        folder = self.module.file.rpartition("/")[0]
        words = [word.encode() for word, key in self.tree.vocabulary.platforms.items() if key == self.platform]
        files = sorted(self.tree.modules.files, key=lambda file: file.rpartition("/")[0] != folder)
        candidates = (file for file in files if "test" in file.lower() and file != self.module.file)
        speaking = (file for file in candidates if any(w in self.tree.modules.bytes_of(file).lower() for w in words))
        for file, _ in zip(speaking, range(_NEIGHBOURS), strict=False):
            try:
                yield self.tree.modules.read(file)
            except UNREADABLE:
                continue

    def _predicate_in(self, module: Module) -> SkipCode | None:
        """One that the module tests, or imports. It comes with an import if that would work in our file too."""
        tested = [node for owner in ast.walk(module.tree) for node in _conditions(owner)]
        imported = [ast.Name(name) for name in module.names if name.isupper() and "VERSION" not in name]
        for node in [*tested, *imported]:
            names = [one.id for one in ast.walk(node) if isinstance(one, ast.Name)]
            if len(names) != 1 or not isinstance(origin := module.names.get(names[0]), Imported | ast.expr):
                continue
            fates = self.tree.conditions.fates(node, True, Module.empty())  # an alias may mean less than it says
            text = module.source.code(node) if hasattr(node, "lineno") else names[0]
            exact = list(fates) == [self.platform] and fates[self.platform].whole and not fates[self.platform].gate
            if not exact or "\n" in text or not _is_bound_early(module, names[0]):
                continue
            # It must mean the same at the top of the module, where nothing may have rebound it.
            expression = expression_in(text)
            is_sure = self.tree.conditions.fates(expression, True, module).get(self.platform) == ConditionEdit()
            if is_sure and self.tree.effects.can_drop_in(module)(expression):
                return SkipCode(text, self._imports(names[0], origin, module))
        return None

    def _imports(self, name: str, origin: Imported | ast.expr, module: Module) -> tuple[str, ...]:
        if not isinstance(origin, Imported) or self.module.names.get(name, origin) != origin:
            return ()
        beside = module.file.rpartition("/")[0] == self.module.file.rpartition("/")[0]
        home = self.tree.modules.locate(module.file, origin.module)
        by_folder = origin.module.startswith(".") or (home and "." not in origin.module and "/" in home)
        if by_folder and not beside:
            return ()
        loading = Loading(self.tree.effects)
        if not loading.is_harmless(self.module, origin, loading.loaded_by(self.module), is_for_skips=True):
            return ()
        alias = f" as {name}" if name != (origin.name or origin.module) else ""
        statement = f"from {origin.module} import {origin.name}" if origin.name else f"import {origin.module}"
        return (statement + alias,)


def _is_bound_early(module: Module, name: str) -> bool:
    """Before any decorator is evaluated, and under no condition."""
    early = takewhile(lambda one: not isinstance(one, Definition), module.tree.body)
    binders = module.scopes.binders(module.tree)[name]
    return binders[0].statement in early and all(binder.value == binders[0].value for binder in binders)


def _conditions(node: ast.AST) -> list[ast.expr]:
    """The plain conditions that a node tests: those with no `and`, `or` or `not` in them."""
    found: list[ast.expr] = []
    if isinstance(node, ast.If | ast.IfExp):
        found = [node.test]
    elif isinstance(node, ast.BoolOp):
        found = node.values
    elif isinstance(node, ast.UnaryOp):
        found = [node.operand]
    elif isinstance(node, ast.Call) and node.args and ast.unparse(node.func).lower().endswith(("skipif", "xfail")):
        found = node.args[:1]
    return [one for one in found if not isinstance(one, ast.BoolOp | ast.UnaryOp)]
