"""Skips inside expressions: pytest cases, operator tables, rows and flags."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from bot.skips.analysis.conditions import ConditionEdit
from bot.skips.analysis.locations import Scope, SkipLocation, from_mark, with_fate
from bot.skips.analysis.marks import Marks, SkipMark
from bot.skips.analysis.syntax import Elements, Node, argument, is_concatenated, keyword, last_line, last_name, text_of
from bot.skips.edit.python_removal import Become, Drop, Step
from bot.skips.model import ELSEWHERE, EVERYWHERE, Effect, Idiom
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Function, parameter_names
from bot.sourcecode.text import Splice

ROW_STRING = re.compile(r"(\w+)(?::([\w., ]+))?")
JOINED = "it is several strings side by side, probably for want of a comma: add the commas, or join them, by hand"
FIXED_LENGTH = "the rows of its table are unpacked into a fixed number of names: edit the row by hand"
_DECORATOR_KEYWORDS = ("decorator", "decorators", "skips")


class Tables:
    def __init__(self, module: Module, marks: Marks) -> None:
        self.module = module
        self.marks = marks
        self.vocabulary = marks.vocabulary

    def sites(self, node: ast.AST, parents: Sequence[ast.AST], scope: Scope) -> Iterator[SkipLocation]:
        if isinstance(node, ast.Call):
            if last_name(node) == "DecorateInfo":
                yield from self._decorate_info(node, parents, scope)
                return
            for one in node.keywords:
                yield from self._field(node, one.arg or "", one, one.value, scope)
        elif isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                yield from self._field(node, text_of(key) or "", value, value, scope)
        elif (
            isinstance(node, ast.Tuple | ast.List)
            and len(node.elts) > 1
            and (text_of(node.elts[0]) or text_of(node.elts[-1]))
        ):
            yield from self._row(node, isinstance(parents[-1], Elements | ast.Call), scope)

    def _site(self, idiom: Idiom, node: Node, entry: ast.expr, scope: Scope) -> SkipLocation:
        name = entry_name(entry)
        site = scope.site(idiom, (node.lineno, last_line(node)), self.module.source.code(node))
        site = replace(site, entry=(entry.lineno, last_line(entry)))
        if idiom is Idiom.PARAM:
            case = ", ".join(map(ast.unparse, entry.args)) if isinstance(entry, ast.Call) else ""
            return replace(site, scope=f"{scope.name}[{case}]")
        return replace(site, scope=f"{scope.name}[{name}]", tests=(name,) if name else site.tests)

    def _field(
        self, entry: ast.Call | ast.Dict, name: str, member: Node, value: ast.expr, scope: Scope
    ) -> Iterator[SkipLocation]:
        whole = Drop(entry, member)
        if name in self.vocabulary.settings.flags:
            for platform, fate in self.marks.conditions.fates(value, False, self.module).items():
                steps: list[Step] = [whole]
                if self._needs_flag(entry, name):
                    steps = [Become(value, "True")]
                yield with_fate(self._site(Idiom.FLAG, member, entry, scope), platform, fate, steps)
        elif name == "marks" or name in _DECORATOR_KEYWORDS:
            idiom = Idiom.PARAM if name == "marks" else Idiom.DECORATOR
            for node in value.elts if isinstance(value, Elements) else [value]:
                # `skip("name")` in a list of skips names an operator, and is no decorator.
                if (mark := self.marks.read(node, self.module)) and not (name == "skips" and EVERYWHERE in mark.fates):
                    step = Drop(value, node) if isinstance(value, Elements) else whole
                    yield from from_mark(self._site(idiom, node, entry, scope), mark, [step], self.vocabulary)
        elif "dtypesIf" in name:
            refusal = "it lists the types that work there, and skips nothing: add the missing types by hand"
            for platform in self.vocabulary.mentioned(name):
                site = self._site(Idiom.FLAG, member, entry, scope)
                yield replace(site, platform=platform, effect=Effect.SILENT, gate=True, refusal=refusal)

    def _needs_flag(self, entry: ast.Call | ast.Dict, flag: str) -> bool:
        """Whether the source shows that leaving a flag out would not make it true."""
        found = self.marks.modules.definition(self.module, entry.func) if isinstance(entry, ast.Call) else None
        if found and isinstance(function := found[1], Function) and flag in parameter_names(function):
            return not re.search(rf"\b{flag}(: \w+)? ?= ?True\b", ast.unparse(function.args))
        return bool(re.search(rf"""\w\[["']{re.escape(flag)}["']\](?! *=[^=])""", self.module.source.text))

    def _decorate_info(self, call: ast.Call, parents: Sequence[ast.AST], scope: Scope) -> Iterator[SkipLocation]:
        decorator = argument(call, 0, "decorators")
        if isinstance(decorator, Elements) and len(decorator.elts) == 1:
            decorator = decorator.elts[0]
        mark = self.marks.read(decorator, self.module) if decorator else None
        if not mark:
            return
        names = [text_of(argument(call, 1, "cls_name")), text_of(argument(call, 2, "test_name"))]
        operator = next((parent for parent in reversed(parents) if entry_name(parent)), None)
        site = SkipLocation(
            Idiom.DECORATE_INFO,
            (call.lineno, last_line(call)),
            self.module.source.code(call),
            tests=(f"{'::'.join(name or '*' for name in names)}[{entry_name(operator) or '*'}]",),
            scope=f"{scope.name}[{entry_name(operator)}]",
            hints=tuple(filter(None, [names[1], _operator_hint(operator)])),
        )
        parent = parents[-1]
        whole: list[Step] = []
        if isinstance(parent, Elements):
            whole = [Drop(parent, call)]
        elif isinstance(parent, ast.keyword) and isinstance(parents[-2], ast.Call):
            whole = [Drop(parents[-2], parent)]
        else:
            site = replace(site, refusal="it is not an element of a list: delete it and its uses by hand")
        for one in from_mark(site, self._when_active(call, mark), whole, self.vocabulary):
            yield _by_type(one, call) if one.steps == tuple(whole) else one

    def _when_active(self, call: ast.Call, mark: SkipMark) -> SkipMark:
        active, device = keyword(call, "active_if"), keyword(call, "device_type")
        fates = self.marks.fates(active.value, True, self.module) if active else {EVERYWHERE: ConditionEdit()}
        vague = {EVERYWHERE, ELSEWHERE}
        if not fates or not mark.fates:
            return replace(mark, fates={})
        if not vague & set(mark.fates):
            return replace(mark, fates={key: fate for key, fate in fates.items() if key not in vague} | mark.fates)
        if vague & set(fates) and (platform := self.vocabulary.of_value(text_of(device and device.value) or "")):
            fates = {platform: ConditionEdit(gate=ELSEWHERE in fates)}
        return replace(mark, fates=fates)

    def _row(self, row: ast.Tuple | ast.List, in_table: bool, scope: Scope) -> Iterator[SkipLocation]:
        for node in row.elts[1:]:
            found = ROW_STRING.fullmatch(text_of(node) or "")
            named = self.vocabulary.decorator(found[1]) if found else None
            is_slot = in_table and len(row.elts) > 3
            if found and named and (found[2] or (is_slot and node is row.elts[-1] and not _all_strings(row))):
                site = replace(self._site(Idiom.TABLE, node, row, scope), effect=named.effect)
                if is_concatenated(self.module.source, node):
                    site = replace(site, refusal=JOINED)
                elif node is not row.elts[-1]:
                    site = replace(site, refusal="slots follow it in its row: put the slot's default there by hand")
                elif found[2]:
                    site = self._by_listed_type(site, node, found[2])
                for platform in named.platforms:
                    fate = ConditionEdit(shared=found[1] if named.shared else None, gate=named.gate)
                    yield with_fate(self._unless_fixed(site, row), platform, fate, [Drop(row, node)])
            elif is_slot and node is row.elts[-1] and (mark := self.marks.read(node, self.module)):
                site = self._unless_fixed(self._site(Idiom.TABLE, node, row, scope), row)
                yield from from_mark(site, mark, [Drop(row, node)], self.vocabulary)

    @cached_property
    def _fixed_rows(self) -> set[ast.expr]:
        return rows_of_fixed_length(self.module)

    def _unless_fixed(self, site: SkipLocation, row: ast.Tuple | ast.List) -> SkipLocation:
        return replace(site, refusal=FIXED_LENGTH) if row in self._fixed_rows else site

    def _by_listed_type(self, site: SkipLocation, node: ast.expr, listed: str) -> SkipLocation:
        types = tuple(name.strip() for name in listed.split(","))
        start = self.module.source.span(node)[0] + site.code.index(":") + 1

        def narrow(going: Sequence[str]) -> list[Step]:
            kept = (", " if ", " in listed else ",").join(name for name in types if name not in going)
            return [Splice(start, start + len(listed), kept)]

        return replace(site, parts=types, narrow=narrow)


def _by_type(site: SkipLocation, call: ast.Call) -> SkipLocation:
    given = keyword(call, "dtypes")
    if not given or not isinstance(dtypes := given.value, Elements) or not all(map(last_name, dtypes.elts)):
        return site

    def narrow(going: Sequence[str]) -> list[Step]:
        return [Drop(dtypes, one) for one in dtypes.elts if last_name(one) in going]

    return replace(site, parts=tuple(map(last_name, dtypes.elts)), narrow=narrow)


def rows_of_fixed_length(module: Module) -> set[ast.expr]:
    """The rows whose every slot gets a name from a loop or `parametrize`, so that none can be added or left out."""
    rows: set[ast.expr] = set()
    for node in ast.walk(module.tree):
        if isinstance(node, ast.For | ast.comprehension) and isinstance(node.target, ast.Tuple):
            table = None if any(isinstance(one, ast.Starred) for one in node.target.elts) else node.iter
        elif isinstance(node, ast.Call) and last_name(node) == "parametrize":
            table = argument(node, 1, "argvalues")
        else:
            continue
        values = [one.value for one in module.scopes.reaching(table)] if isinstance(table, ast.Name) else [table]
        for value in values:
            if isinstance(value, Elements):
                rows.update(value.elts)
    return rows


def _all_strings(row: ast.Tuple | ast.List) -> bool:
    return all(text_of(one) is not None for one in row.elts)


def _operator_hint(operator: ast.AST | None) -> str | None:
    """PyTorch puts an operator's name into the names of its tests."""
    name = text_of(argument(operator, 0, "name")) if isinstance(operator, ast.Call) else None
    return name and name.rpartition(".")[2]


def entry_name(entry: ast.AST | None) -> str:
    """What a table calls one of its entries: "addmv", "Conv3d_stride"."""
    fields: dict[str | None, ast.expr] = {}
    if isinstance(entry, ast.Call):
        fields = {one.arg: one.value for one in entry.keywords} | dict(zip(["name"], entry.args, strict=False))
    elif isinstance(entry, ast.Dict):
        fields = {text_of(key): value for key, value in zip(entry.keys, entry.values, strict=True)}
    elif isinstance(entry, ast.Tuple | ast.List):
        fields = dict(zip(("name", None, None, "desc"), entry.elts, strict=False))
    names = ("fullname", "name", "module_name", "variant_test_name", "desc")
    return "_".join(filter(None, (text_of(fields.get(name)) for name in names)))
