"""From change records to new source files. Nothing is written, and nothing else in a file is touched."""

import ast
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from pydantic import TypeAdapter, ValidationError

from bot.settings.errors import explain
from bot.settings.load import Settings
from bot.sourcecode.imports import CannotImport, add_import
from bot.sourcecode.python import Function, names_in, parameter_names
from bot.sourcecode.text import SourceFile, Splice, decode_source, splice, unified_diff
from bot.tolerances.cpp import calls
from bot.tolerances.find import families
from bot.tolerances.find.assertions import Assertion, Check, Finder, argument_of, may_take_tolerances
from bot.tolerances.find.families import Parameter
from bot.tolerances.find.indexed_modules import Module, Modules, Reader, calls_function
from bot.tolerances.model import KNOBS, PYTEST_ID, CallPlace, CannotEdit, CaseCondition, Knob, ToleranceChange
from bot.tolerances.patch.arguments import (
    ToleranceArgument,
    forwarded,
    hole_in,
    is_by_dtype,
    may_be_unset,
    override_slot,
    slot_of,
)
from bot.tolerances.patch.comment import SIGN, is_marked, marker_text, refuse_if_raised
from bot.tolerances.patch.insertion import add_parameter, end_of_line
from collectors.errors import UserError

MAX_CHANGES = 1000


def parse_changes(records: object) -> tuple[ToleranceChange, ...]:
    """Change records as they come out of JSON."""
    if isinstance(records, Sequence) and len(records) > MAX_CHANGES:
        raise UserError(f"a patch may have at most {MAX_CHANGES} changes")
    try:
        changes = TypeAdapter(tuple[ToleranceChange, ...]).validate_python(records)
    except ValidationError as error:
        raise UserError(f"not a list of tolerance changes: {explain(error)}") from error
    if any(change.cause is None for change in changes):
        raise UserError(
            "it was measured by an older flakewarden, which could take a small bug for rounding. "
            "Upgrade flakewarden where the trials run"
        )
    return changes


def apply_changes(read: Reader, changes: Sequence[ToleranceChange], settings: Settings) -> dict[str, bytes]:
    """The changed files, whole. `read` gives a file's bytes, or raises OSError, LookupError or UserError."""
    draft = PatchDraft(Modules(read), settings)
    native = [change for change in changes if calls.is_cpp(change.file)]
    try:
        for change in sorted((change for change in changes if change not in native), key=lambda change: change.value):
            draft.apply(change)
        return draft.files() | calls.apply_changes(read, native)
    except (OSError, KeyError) as error:
        raise CannotEdit(f"a file to be changed cannot be read: {error}") from error


def diff_of(read: Reader, texts: dict[str, bytes]) -> str:
    def text(data: bytes, name: str) -> str:
        source = decode_source(data, name)
        return "\ufeff" * (source.encoding == "utf-8-sig") + source.text

    return "".join(unified_diff(name, text(read(name), name), text(texts[name], name)) for name in sorted(texts))


def lines_around(module: Module, node: ast.expr) -> str:
    """All the lines on which a comment about the node may be."""
    statement = module.statement_around(node)
    whole = node if hasattr(statement, "body") else statement
    return "".join(module.source.lines[whole.lineno - 1 : whole.end_lineno])


class PatchDraft:
    """Python files under edit. Each change finds its calls by their places in the files as they were."""

    def __init__(self, modules: Modules, settings: Settings) -> None:
        self._originals = modules
        self._settings = settings
        self._finder = Finder(modules, settings.tolerances.wrappers)
        self._edited: dict[str, Module] = {}
        self._splices: dict[str, list[list[Splice]]] = defaultdict(list)
        self._imports: dict[str, list[str]] = defaultdict(list)

    def apply(self, change: ToleranceChange) -> None:
        for step in (change, *change.callers):
            module = self._originals.load(step.file)
            for node in self._starting_at(module, step, moved=False):
                refuse_if_raised(lines_around(module, node), change)
        assertion = self._assertion(change)
        if not change.callers and (
            slot := override_slot(assertion, change.knob, change.old(change.knob), change.dtype)
        ):
            if change.file not in self._edited:
                refuse_if_raised(lines_around(slot.module, slot.node), change)
            self._write(slot, change, change.knob, change)
            return
        # pytest.approx drops its default `rel` when given `abs`, but not the other way round.
        keeps_other = assertion.family.name == families.APPROX.name and (change.knob == "rtol" or not change.old_rtol)
        for knob in KNOBS if assertion.family.paired and not keeps_other else [change.knob]:
            self._set(change, knob)

    def files(self) -> dict[str, bytes]:
        texts = {}
        for file, module in self._edited.items():
            text = module.source.text
            try:
                for statement in self._imports[file]:
                    text = add_import(text, statement)
            except CannotImport as problem:
                raise CannotEdit(str(problem)) from problem
            texts[file] = module.source.encode(text)
        return texts

    def _set(self, change: ToleranceChange, knob: Knob) -> None:
        """The tolerance that is not being changed is written too where the assertion wants both, as it was."""
        slot = slot_of(self._assertion(change), knob, change.old(knob), change.varying)
        step: CallPlace = change
        for caller in change.callers:
            if not (function := slot.module.function_around(slot.node)):
                raise CannotEdit(f"the call at {slot.place} is in no function that could be given a tolerance")
            parameter, factor_of = None if step.when else forwarded(slot, function), slot.factor_of
            if parameter is None:
                if knob != change.knob and not may_be_unset(slot):
                    return
                parameter, factor_of = self._expose(slot, function, change, knob, step)
            module, call = self._call(caller, function.name)
            written = argument_of(call, parameter)
            slot = replace(slot, module=module, node=call, parameter=parameter, written=written, factor_of=factor_of)
            step = caller
        if knob == change.knob or may_be_unset(slot):
            self._write(slot, change, knob, step)

    def _expose(
        self, slot: ToleranceArgument, function: Function, change: ToleranceChange, knob: Knob, step: CallPlace
    ) -> tuple[Parameter, float | None]:
        """Gives a shared function a parameter for the tolerance, which defaults to what it was."""
        hole = hole_in(slot, _value(change, knob), change.dtype, conditional=False)
        stem = slot.parameter.name if slot.parameter.unit else knob
        factor_of = hole.factor_of or slot.factor_of
        stem = f"{stem}_factor" if factor_of else f"min_{stem}" if hole.before.startswith("max(") else stem
        taken = names_in(function) | set(parameter_names(function))
        name = next(name for name in (stem if n == 1 else f"{stem}_{n}" for n in count(1)) if name not in taken)
        signature = add_parameter(slot.module, function, f"{name}={hole.neutral}")
        self._edit(slot.module, [*signature, *hole.fill(name, _condition(step.when))])
        unset = hole.neutral == "None"
        parameter = Parameter(name, None, None if unset else float(ast.literal_eval(hole.neutral)), unset)
        return replace(parameter, unit=slot.parameter.unit), factor_of

    def _write(self, slot: ToleranceArgument, change: ToleranceChange, knob: Knob, step: CallPlace) -> None:
        condition = _condition(step.when, self._platform_condition(change, step.file))
        hole = hole_in(slot, _value(change, knob), change.dtype, conditional=bool(condition))
        splices = hole.fill(hole.number_for(_value(change, knob)), condition)
        splices = [*_fixture_for(slot, step), *splices]
        start = _shifted(slot.module.source.span(slot.node)[0], splices)
        module = self._edit(slot.module, splices)
        if knob != change.knob:
            return
        last = splices[-1]
        value_end = (
            last.start + sum(len(one.new) - (one.end - one.start) for one in splices[:-1]) + len(last.new.rstrip())
        )
        node = next(node for node in module.checks if module.source.span(node)[0] == start)
        end = end_of_line(module, node, value_end)
        one_case = bool(condition) or any(one.when for one in (change, *change.callers)) or is_by_dtype(slot)
        rest, note = module.source.text[value_end:end], marker_text(change, conditional=one_case)
        if not rest.endswith(SIGN + note):  # two assertions of one helper may have the same errors
            self._edit(module, [Splice(end, end, ("; " if is_marked(rest) else f"  # {SIGN}") + note)])

    def _platform_condition(self, change: ToleranceChange, file: str) -> str:
        if change.platform is None:
            return ""
        about = self._settings.platforms.get(change.platform)
        if not about or not about.condition:
            raise CannotEdit(f"the settings give no condition for the platform {change.platform}")
        if about.condition_import:
            self._imports[file].append(about.condition_import)
        return about.condition

    def _edit(self, module: Module, splices: list[Splice]) -> Module:
        try:
            edited = Module(module.file, SourceFile(splice(module.source.text, splices), module.source.encoding))
        except UserError as error:
            raise CannotEdit(f"the edit would leave {module.file} with a syntax error") from error
        self._edited[module.file] = edited
        self._splices[module.file].append(splices)
        return edited

    def _assertion(self, change: ToleranceChange) -> Assertion:
        module = self._current(change.file)
        nodes = self._starting_at(module, change)
        if found := next(filter(None, (self._finder.assertion(module, node) for node in nodes)), None):
            return found
        if call := next((node for node in nodes if may_take_tolerances(node)), None):
            return Assertion(module, call, families.KEYWORDS)
        raise CannotEdit(f"there is no approximate assertion at {change.file}:{change.line}")

    def _call(self, step: CallPlace, name: str) -> tuple[Module, ast.Call]:
        module = self._current(step.file)
        for node in self._starting_at(module, step):
            if isinstance(node, ast.Call) and calls_function(module, node, name):
                return module, node
        raise CannotEdit(f"there is no call of {name} at {step.file}:{step.line}")

    def _current(self, file: str) -> Module:
        return self._edited.get(file) or self._originals.load(file)

    def _starting_at(self, module: Module, step: CallPlace, *, moved: bool = True) -> list[Check]:
        original = self._originals.load(step.file)
        there = [node for node in original.checks if (node.lineno, node.col_offset) == (step.line, step.column)]
        if not there or not moved:
            return there
        offset = self._moved(step.file, original.source.span(there[0])[0])
        return [node for node in module.checks if module.source.offset(node.lineno, node.col_offset) == offset]

    def _moved(self, file: str, offset: int) -> int:
        for splices in self._splices[file]:
            offset = _shifted(offset, splices)
        return offset


def _shifted(offset: int, splices: Sequence[Splice]) -> int:
    return offset + sum(len(one.new) - (one.end - one.start) for one in splices if one.start < offset)


def _fixture_for(slot: ToleranceArgument, step: CallPlace) -> list[Splice]:
    """A case that only its id tells apart needs pytest's `request`."""
    test = [outer for outer in slot.module.ancestors(slot.node) if isinstance(outer, Function)][-1:]
    if not test or "request" in parameter_names(test[0]) or all(case.variable != PYTEST_ID for case in step.when):
        return []
    return add_parameter(slot.module, test[0], "request")


def _value(change: ToleranceChange, knob: Knob) -> float:
    return change.value if knob == change.knob else change.old(knob)


def _condition(cases: Sequence[CaseCondition], platform: str = "") -> str:
    parts = [
        f"{case.variable} {'is' if case.value in ('None', 'True', 'False') else '=='} {case.value}" for case in cases
    ]
    if platform:
        try:
            loose = isinstance(ast.parse(platform.strip(), mode="eval").body, ast.BoolOp | ast.IfExp | ast.Lambda)
        except (SyntaxError, ValueError) as error:
            raise UserError(
                f"the platform's condition {platform!r} is no Python expression: mend the settings"
            ) from error
        parts.append(f"({platform.strip()})" if loose else platform.strip())
    return " and ".join(parts)
