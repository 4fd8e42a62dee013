"""Making tolerance changes in Python files, one after another."""

import ast
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from bot.fix.tolerances.find import families
from bot.fix.tolerances.find.assertions import Assertion, argument_of, may_take_tolerances
from bot.fix.tolerances.find.families import EditableFamily, Parameter
from bot.fix.tolerances.find.finder import Finder
from bot.fix.tolerances.find.indexed_modules import Check, IndexedModule, IndexedModules
from bot.fix.tolerances.model import PYTEST_ID, TOLERANCE_NAMES, CallPlace, ToleranceChange, ToleranceName
from bot.fix.tolerances.patch.arguments import ToleranceArgument, argument_in, forwarding_parameter, override_argument
from bot.fix.tolerances.patch.case_condition import write_condition
from bot.fix.tolerances.patch.comment import SIGN, has_note, lines_around, note_for, refuse_if_raised
from bot.fix.tolerances.patch.edit_template import EditTemplate, template_for
from bot.fix.tolerances.patch.insertion import add_parameter, end_of_line
from bot.settings.load import Settings
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.imports import CannotImport, add_import
from bot.sourcecode.python import Function, names_in, parameter_names
from bot.sourcecode.text import SourceFile, Splice, splice
from collectors.errors import UserError


class PatchDraft:
    """Python files under edit. Each change finds its calls by where they were in the original files."""

    def __init__(self, modules: IndexedModules, settings: Settings) -> None:
        self._originals = modules
        self._settings = settings
        self._finder = Finder(modules, settings.tolerances.wrappers)
        self._edited: dict[str, IndexedModule] = {}
        self._edits: dict[str, list[list[Splice]]] = defaultdict(list)  # each made in the text that the last one left
        self._imports: dict[str, list[str]] = defaultdict(list)

    def apply(self, change: ToleranceChange) -> None:
        for call in (change, *change.callers):
            original = self._originals.load(call.file)
            for node in self._original_nodes(call):
                refuse_if_raised(lines_around(original, node), change)

        assertion = self._assertion(change)
        override = None
        if not change.callers:
            override = override_argument(assertion, change.tolerance, change.dtype, old=change.old(change.tolerance))
        if override:
            if change.file not in self._edited:  # or the comment there may be this very draft's
                refuse_if_raised(lines_around(override.module, override.node), change)
            self._write(override, change, change.tolerance, change)
            return

        for tolerance in _tolerances_to_write(assertion.family, change):
            self._set(change, tolerance)

    def files(self) -> dict[str, bytes]:
        """The edited files, each with the imports that its conditions need."""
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

    def _set(self, change: ToleranceChange, tolerance: ToleranceName) -> None:
        """Writes one tolerance at the change's outermost call, and leads it through any helpers to the assertion.

        The tolerance that does not change is written, as it was, only where it might otherwise be left unset.
        """
        is_changed = tolerance == change.tolerance
        argument = argument_in(self._assertion(change), tolerance, old=change.old(tolerance), varying=change.varying)
        call: CallPlace = change
        for caller in change.callers:
            helper = argument.module.function_around(argument.node)
            if not helper:
                raise CannotEdit(f"the call at {argument.location} is in no function that could be given a tolerance")
            # A parameter that the helper has already would reach all of its cases.
            parameter = None if call.when else forwarding_parameter(argument, helper)
            factor_of = argument.factor_of
            if parameter is None:
                if not is_changed and not argument.may_be_unset:
                    return
                template = template_for(argument, change.new(tolerance), change.dtype, conditional=False)
                factor_of = template.factor_of or factor_of
                parameter = self._give_parameter(helper, template, tolerance, call)

            module, node = self._call_of(helper.name, caller)
            written = argument_of(node, parameter)
            argument = replace(
                argument, module=module, node=node, parameter=parameter, written=written, factor_of=factor_of
            )
            call = caller

        if is_changed or argument.may_be_unset:
            self._write(argument, change, tolerance, call)

    def _give_parameter(
        self, helper: Function, template: EditTemplate, tolerance: ToleranceName, call: CallPlace
    ) -> Parameter:
        """Gives a shared function a parameter for the tolerance, which defaults to what it was."""
        module = template.argument.module
        unit = template.argument.parameter.unit
        name = _unused_name(_parameter_name(template, tolerance), helper)
        in_signature = add_parameter(module, helper, f"{name}={template.neutral}")
        self._edit(module, in_signature + template.fill(name, write_condition(call.when)))
        if template.neutral == "None":
            return Parameter(name, takes_none=True, unit=unit)
        return Parameter(name, default=float(ast.literal_eval(template.neutral)), unit=unit)

    def _write(
        self, argument: ToleranceArgument, change: ToleranceChange, tolerance: ToleranceName, call: CallPlace
    ) -> None:
        value = change.new(tolerance)
        condition = write_condition(call.when, self._platform_condition(change, call.file))
        template = template_for(argument, value, change.dtype, conditional=bool(condition))
        value_splices = template.fill(template.number_for(value), condition)
        splices = _add_request_fixture(argument, call) + value_splices
        edited = self._edit(argument.module, splices)
        if tolerance != change.tolerance:
            return

        for_one_case = bool(condition) or argument.is_by_dtype or any(hop.when for hop in (change, *change.callers))
        call_start, _ = argument.module.source.span(argument.node)
        node = _nodes_at(edited, _shifted(call_start, splices))[0]
        self._comment(edited, node, _end_of_last(splices), note_for(change, for_one_case=for_one_case))

    def _comment(self, module: IndexedModule, node: Check, value_end: int, note: str) -> None:
        """Puts a note at the end of the line on which a new value ends."""
        line_end = end_of_line(module, node, value_end)
        rest_of_line = module.source.text[value_end:line_end]
        if rest_of_line.endswith(SIGN + note):
            return  # two assertions of one helper may have the same errors
        opening = "; " if has_note(rest_of_line) else f"  # {SIGN}"
        self._edit(module, [Splice(line_end, line_end, opening + note)])

    def _platform_condition(self, change: ToleranceChange, file: str) -> str:
        """The condition for the change's platform, if it has one. Its import is noted for the file."""
        if change.platform is None:
            return ""
        platform = self._settings.platforms.get(change.platform)
        if not platform or not platform.condition:
            raise CannotEdit(f"the settings give no condition for the platform {change.platform}")
        if platform.condition_import:
            self._imports[file].append(platform.condition_import)
        return platform.condition

    def _edit(self, module: IndexedModule, splices: list[Splice]) -> IndexedModule:
        source = SourceFile(splice(module.source.text, splices), module.source.encoding)
        try:
            edited = IndexedModule(module.file, source)
        except UserError as error:
            raise CannotEdit(f"the edit would leave {module.file} with a syntax error") from error
        self._edited[module.file] = edited
        self._edits[module.file].append(splices)
        return edited

    def _assertion(self, change: ToleranceChange) -> Assertion:
        module = self._current(change.file)
        nodes = self._current_nodes(change)
        if known := self._finder.among(module, nodes):
            return known[0]
        for node in nodes:
            if may_take_tolerances(node):
                return Assertion(module, node, families.KEYWORDS)
        raise CannotEdit(f"there is no approximate assertion at {change.file}:{change.line}")

    def _call_of(self, function: str, call: CallPlace) -> tuple[IndexedModule, ast.Call]:
        module = self._current(call.file)
        for node in self._current_nodes(call):
            if isinstance(node, ast.Call) and module.is_call_of(node, function):
                return module, node
        raise CannotEdit(f"there is no call of {function} at {call.file}:{call.line}")

    def _current(self, file: str) -> IndexedModule:
        return self._edited.get(file) or self._originals.load(file)

    def _original_nodes(self, call: CallPlace) -> list[Check]:
        """The nodes that start where a call does. There are several in `f(x).g()`."""
        checks = self._originals.load(call.file).checks
        return [node for node in checks if (node.lineno, node.col_offset) == (call.line, call.column)]

    def _current_nodes(self, call: CallPlace) -> list[Check]:
        """The nodes that start where the edits so far have moved a call to."""
        originals = self._original_nodes(call)
        if not originals:
            return []
        offset, _ = self._originals.load(call.file).source.span(originals[0])
        for splices in self._edits[call.file]:
            offset = _shifted(offset, splices)
        return _nodes_at(self._current(call.file), offset)


def _tolerances_to_write(family: EditableFamily, change: ToleranceChange) -> Sequence[ToleranceName]:
    if not family.paired:
        return [change.tolerance]
    # pytest.approx drops its default `rel` when given `abs`, but not the other way round.
    if family.name == families.APPROX.name and (change.tolerance == "rtol" or not change.old_rtol):
        return [change.tolerance]
    return TOLERANCE_NAMES


def _parameter_name(template: EditTemplate, tolerance: ToleranceName) -> str:
    """A name for a helper's new parameter that says what its value does."""
    argument = template.argument
    name = argument.parameter.name if argument.parameter.unit else tolerance
    if template.factor_of or argument.factor_of:
        return f"{name}_factor"
    if template.is_a_floor:
        return f"min_{name}"
    return name


def _unused_name(stem: str, function: Function) -> str:
    taken = names_in(function) | set(parameter_names(function))
    name = stem
    suffix = 1
    while name in taken:
        suffix += 1
        name = f"{stem}_{suffix}"
    return name


def _add_request_fixture(argument: ToleranceArgument, call: CallPlace) -> list[Splice]:
    """Gives the test pytest's `request`, if only its id tells the case apart."""
    if not any(case.variable == PYTEST_ID for case in call.when):
        return []
    functions = argument.module.functions_around(argument.node)
    if not functions or "request" in parameter_names(functions[-1]):
        return []
    return add_parameter(argument.module, functions[-1], "request")


def _nodes_at(module: IndexedModule, offset: int) -> list[Check]:
    return [node for node in module.checks if module.source.offset(node.lineno, node.col_offset) == offset]


def _growth(edit: Splice) -> int:
    return len(edit.new) - (edit.end - edit.start)


def _shifted(offset: int, splices: Sequence[Splice]) -> int:
    """Where an offset is once the splices are made."""
    return offset + sum(_growth(edit) for edit in splices if edit.start < offset)


def _end_of_last(splices: Sequence[Splice]) -> int:
    """Where the text of the last splice ends once all are made, less any line end."""
    *earlier, last = splices
    return last.start + sum(_growth(edit) for edit in earlier) + len(last.new.rstrip())
