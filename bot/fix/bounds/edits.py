"""Writes the new limit of a bound.

| Written                           | Becomes                        |
|-----------------------------------|--------------------------------|
| `0.9`                             | `0.85`                         |
| `floor`, after `floor = 0.9`      | `floor = 0.85`, if that is all |
| `FLOOR`, `1 - alpha`, a parameter | `min(FLOOR, 0.85)`             |

With a condition, it becomes `(0.85 if solver == "sag" else 0.9)`. A shared helper gets the limit from its caller.
"""

import ast
import math
from dataclasses import replace

from bot.fix.bounds.limit_source import can_be_limit, operands_of, own_assignment
from bot.fix.bounds.limits import spell_limit
from bot.fix.bounds.model import BoundChange
from bot.fix.tolerances.find.assertions import argument_of
from bot.fix.tolerances.find.families import Parameter
from bot.fix.tolerances.model import CallPlace
from bot.fix.tolerances.patch.arguments import ToleranceArgument, branches, forwarding_parameter
from bot.fix.tolerances.patch.comment import lines_around, note_for_bound, refuse_if_moved
from bot.fix.tolerances.patch.edit_template import EditTemplate, new_argument
from bot.fix.tolerances.patch.edited_files import EditedFiles
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.python import Function, dotted, is_none, number

_MIN_DIGITS = 3  # of the worst value, in the comment


def move_bound(files: EditedFiles, change: BoundChange) -> None:
    """Writes the limit at the change's outermost call, and leads it through any helpers to the bound."""
    for lines in files.original_lines([change, *change.callers]):
        refuse_if_moved(lines, change, change.old_limit)

    argument = _limit_argument(files, change)
    call: CallPlace = change
    for caller in change.callers:
        helper = argument.module.function_around(argument.node)
        if not helper:
            raise CannotEdit(f"the bound at {argument.location} is in no function that could be given a limit")
        # A parameter that the helper has already would reach all of its cases.
        parameter = None if call.when else forwarding_parameter(argument, helper)
        parameter = parameter or _give_parameter(files, helper, argument, change, call)
        module, node = files.call_of(helper.name, caller)
        argument = replace(
            argument, module=module, node=node, parameter=parameter, written=argument_of(node, parameter)
        )
        call = caller
    _write(files, argument, change, call)


def _limit_argument(files: EditedFiles, change: BoundChange) -> ToleranceArgument:
    """The limit as the bound itself has it, once the source shows that it is what the change says."""
    original = files.originals.load(change.file)
    for position, node in enumerate(files.original_nodes(change)):
        if not can_be_limit(original, node, change.operand, change.is_upper):
            continue
        current = files.current_nodes(change)[position]
        return ToleranceArgument(
            module=files.current(change.file),
            node=current,
            parameter=Parameter("limit"),
            written=operands_of(current)[change.operand],
            old=change.old_limit,
        )
    raise CannotEdit(f"there is no such bound at {change.file}:{change.line}")


def _give_parameter(
    files: EditedFiles, helper: Function, argument: ToleranceArgument, change: BoundChange, call: CallPlace
) -> Parameter:
    """Gives a shared function a parameter for the limit, which defaults to what it was."""
    written = argument.written
    if written is None or is_none(written) or number(written) is not None:
        template = _in_place(argument, change)
    else:
        # The expression may be made of the helper's own variables, so it cannot be the default.
        before = f"{_looser_of(change)}({argument.module.source.code(written)}, "
        neutral = 'float("-inf")' if change.is_upper else 'float("inf")'
        template = EditTemplate(argument, neutral=neutral, replaces=written, before=before, after=")")
    name = files.give_parameter(helper, template, "upper_limit" if change.is_upper else "lower_limit", call)
    return Parameter(name, default=change.old_limit)


def _write(files: EditedFiles, argument: ToleranceArgument, change: BoundChange, call: CallPlace) -> None:
    condition = files.condition_at(call, change.platform)
    for_one_case = bool(condition) or any(hop.when for hop in (change, *change.callers))
    case_bound = change.limit if for_one_case else None
    note = note_for_bound(change.worst, change.runs, digits=_digits_to_show(change), case_bound=case_bound)
    code = spell_limit(change.limit)

    written = argument.written
    assignment = own_assignment(argument.module, written) if written and not condition else None
    if assignment:
        refuse_if_moved(lines_around(argument.module, assignment.value), change, change.old_limit)
        _refuse_another_number(argument, assignment.value, change)
        files.write_assignment(argument.module, assignment, code, note)
        return

    if written and not _is_pinned(written, call) and not _can_be_replaced(written, change, bool(condition)):
        # Its definition may serve other tests, and be looser on other platforms.
        code = f"{_looser_of(change)}({_without_earlier_cases(argument, written, change)}, {code})"
    files.write(argument, _in_place(argument, change).fill(code, condition), call, note)


def _in_place(argument: ToleranceArgument, change: BoundChange) -> EditTemplate:
    """The template whose blank takes the place of all that is written for the limit."""
    written = argument.written
    if written is None:
        return new_argument(argument)
    _refuse_another_number(argument, written, change)
    source = argument.module.source
    start, end = source.span(written)
    has_brackets = source.text[:start].rstrip().endswith("(") and source.text[end:].lstrip().startswith(")")
    is_operand = isinstance(argument.node, ast.Compare) and not has_brackets
    return EditTemplate(argument, neutral=source.code(written), replaces=written, is_operand=is_operand)


def _refuse_another_number(argument: ToleranceArgument, written: ast.expr, change: BoundChange) -> None:
    literal = number(written)
    if literal is not None and not math.isclose(literal, change.old_limit, rel_tol=1e-6):
        raise CannotEdit(f"the limit written at {argument.location} is not the {change.old_limit:g} that was measured")


def _is_pinned(written: ast.expr, call: CallPlace) -> bool:
    """Whether the condition names the limit's own value, as `floor == 0.9` does."""
    return any(case.variable == dotted(written) for case in call.when)


def _can_be_replaced(written: ast.expr, change: BoundChange, is_conditional: bool) -> bool:
    """Whether the new limit is no tighter than any value that is written, as in `0.8 if noisy else 0.9`."""
    if isinstance(written, ast.IfExp) and is_conditional:
        return all(_is_no_looser(branch, change) for branch in branches(written))
    return number(written) is not None or is_none(written)


def _is_no_looser(written: ast.expr, change: BoundChange) -> bool:
    literal = number(written)
    if literal is None:
        return False
    return literal <= change.limit if change.is_upper else literal >= change.limit


def _without_earlier_cases(argument: ToleranceArgument, written: ast.expr, change: BoundChange) -> str:
    """The `FLOOR` of `min(FLOOR, 0.8) if noisy else FLOOR`. For any other expression, all of its code."""
    *earlier, last = (argument.module.source.code(branch) for branch in branches(written))
    is_for_one_case = change.platform or (change, *change.callers)[-1].when
    if is_for_one_case and all(code.startswith(f"{_looser_of(change)}({last}, ") for code in earlier):
        return last
    return argument.module.source.code(written)


def _looser_of(change: BoundChange) -> str:
    return "max" if change.is_upper else "min"


def _digits_to_show(change: BoundChange) -> int:
    """Enough to tell the worst value from the limit, as with a loss of 1204.5."""
    room = abs(change.limit - change.worst)
    if not change.worst or not room:
        return _MIN_DIGITS
    whole_digits = math.ceil(math.log10(abs(change.worst)))
    return max(_MIN_DIGITS, whole_digits, whole_digits - math.floor(math.log10(room)))
