"""Making tolerance changes in Python files, one after another."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from bot.fix.model import FlakeCause
from bot.fix.tolerances.find import families
from bot.fix.tolerances.find.assertions import Assertion, argument_of, may_take_tolerances
from bot.fix.tolerances.find.families import EditableFamily, Parameter
from bot.fix.tolerances.find.finder import Finder
from bot.fix.tolerances.model import TOLERANCE_NAMES, CallPlace, ToleranceChange, ToleranceName
from bot.fix.tolerances.patch.arguments import ToleranceArgument, argument_in, forwarding_parameter, override_argument
from bot.fix.tolerances.patch.comment import lines_around, note_for, refuse_if_raised
from bot.fix.tolerances.patch.decimals import replace_decimals
from bot.fix.tolerances.patch.edit_template import EditTemplate, template_for
from bot.fix.tolerances.patch.edited_files import EditedFiles
from bot.settings.load import Settings
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.python import Function


class PatchDraft:
    """Writes new tolerances into the files under edit."""

    def __init__(self, files: EditedFiles, settings: Settings) -> None:
        self._files = files
        self._finder = Finder(files.originals, settings.tolerances.wrappers)

    def apply(self, change: ToleranceChange) -> None:
        for lines in self._files.original_lines([change, *change.callers]):
            refuse_if_raised(lines, change)

        assertion = self._assertion(change)
        parameter = assertion.family.parameter(change.tolerance)
        if change.cause is FlakeCause.SAMPLING and parameter and parameter.unit:
            replace_decimals(self._files, assertion, change)
            return

        override = None
        if not change.callers:
            override = override_argument(assertion, change.tolerance, change.dtype, old=change.old(change.tolerance))
        if override:
            if not self._files.is_edited(change.file):  # or the comment there may be this very draft's
                refuse_if_raised(lines_around(override.module, override.node), change)
            self._write(override, change, change.tolerance, change)
            return

        for tolerance in _tolerances_to_write(assertion.family, change):
            self._set(change, tolerance)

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

            module, node = self._files.call_of(helper.name, caller)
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
        name = self._files.give_parameter(helper, template, _parameter_name(template, tolerance), call)
        unit = template.argument.parameter.unit
        if template.neutral == "None":
            return Parameter(name, takes_none=True, unit=unit)
        return Parameter(name, default=float(ast.literal_eval(template.neutral)), unit=unit)

    def _write(
        self, argument: ToleranceArgument, change: ToleranceChange, tolerance: ToleranceName, call: CallPlace
    ) -> None:
        value = change.new(tolerance)
        condition = self._files.condition_at(call, change.platform)
        template = template_for(argument, value, change.dtype, conditional=bool(condition))
        for_one_case = bool(condition) or argument.is_by_dtype or any(hop.when for hop in (change, *change.callers))
        note = note_for(change, for_one_case=for_one_case) if tolerance == change.tolerance else None
        self._files.write(argument, template.fill(template.number_for(value), condition), call, note)

    def _assertion(self, change: ToleranceChange) -> Assertion:
        module = self._files.current(change.file)
        nodes = self._files.current_nodes(change)
        if known := self._finder.among(module, nodes):
            return known[0]
        for node in nodes:
            if may_take_tolerances(node):
                return Assertion(module, node, families.KEYWORDS)
        raise CannotEdit(f"there is no approximate assertion at {change.file}:{change.line}")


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
