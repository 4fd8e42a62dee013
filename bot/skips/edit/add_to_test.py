"""Adds a skip to a Python test: a mark on its case, an `if` in its body, a device in its list, or a decorator."""

import ast

from bot.skips.analysis.condition_edits import ConditionEdit
from bot.skips.analysis.marks import MarkForm
from bot.skips.analysis.stops import stop_in_statement
from bot.skips.analysis.syntax import Elements, elements_or_self, indent_of, keyword_value, last_line, name_or_callee
from bot.skips.edit.generated_tests import SkipTarget
from bot.skips.edit.idiom_writer import IdiomWriter
from bot.skips.edit.insertion import ALREADY_SKIPPED, PythonEdit, append_to, insert_after_line
from bot.skips.edit.predicates import SkipCode
from bot.skips.model import EVERYWHERE, Effect
from bot.skips.vocabulary import parse_condition
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Function, first_line, parameter_names
from bot.sourcecode.text import SourceFile

_DEVICES = ("rocm", "cuda", "xpu", "mps")
# These decorators generate tests or convert the function, so a skip above them would be lost.
_MUST_STAY_ABOVE = ("staticmethod", "classmethod", "expand", "parameters", "named_parameters", "product")
_LOOSER_THAN_AND = ast.BoolOp | ast.IfExp | ast.NamedExpr | ast.Lambda


def add_to_test(writer: IdiomWriter, target: SkipTarget, when: str | None) -> PythonEdit:
    if target.param and not when:
        edit = _mark_case(writer, target.param)
        if edit:
            return edit
    if target.obstacle:
        raise CannotEdit(target.obstacle)
    conditions = list(target.conditions)
    if when:
        conditions.append(when)
    if conditions:
        return _add_if(writer, target, conditions)
    return _add_device(writer, target.function) or _add_decorator(writer, target)


def _mark_case(writer: IdiomWriter, param: ast.Call) -> PythonEdit | None:
    """Marks a `pytest.param`. It gives None where the case has a lone mark, which would have to become a list."""
    source = writer.module.source
    code = writer.skip_if(with_unittest=False)
    marks = keyword_value(param, "marks")
    if marks is None:
        return PythonEdit(append_to(source, param, f"marks={code.text}"), code.imports)
    for node in elements_or_self(marks):
        mark = writer.project.marks.read(node, writer.module)
        if mark and mark.effect is Effect.SKIP and mark.platforms.get(writer.platform) == ConditionEdit():
            return ALREADY_SKIPPED
    if isinstance(marks, Elements):
        return PythonEdit(append_to(source, marks, code.text), code.imports)
    return None


def _add_device(writer: IdiomWriter, function: Function) -> PythonEdit | None:
    """Adds the platform to a decorator such as `@skip_on_devices("tpu")`, if the test has one."""
    if writer.platform not in _DEVICES:
        return None
    for decorator in function.decorator_list:
        if isinstance(decorator, ast.Call) and _lists_devices(writer, decorator):
            devices = decorator.args[0] if isinstance(decorator.args[0], Elements) else decorator
            return PythonEdit(append_to(writer.module.source, devices, writer.quoted(writer.platform)))
    return None


def _lists_devices(writer: IdiomWriter, decorator: ast.Call) -> bool:
    if decorator.keywords or not decorator.args:
        return False
    if name_or_callee(decorator) == "skip_on_devices":  # JAX's, which may list only devices that are not known here
        return True
    mark = writer.project.marks.read(decorator, writer.module)
    return mark is not None and mark.form is MarkForm.DEVICES


def _add_decorator(writer: IdiomWriter, target: SkipTarget) -> PythonEdit:
    """Puts the skip as far out as it can go, where no other decorator can drop its mark."""
    source = writer.module.source
    function = target.function
    line_above = first_line(function) - 1
    for decorator in function.decorator_list:
        if name_or_callee(decorator) in _MUST_STAY_ABOVE:
            line_above = last_line(decorator)
    code = writer.decorator(_uses_unittest(writer.module, target.owner), first_line(function))
    line = f"{indent_of(source, function)}@{code.text}"
    if code.comment:
        line += f"  # {code.comment}"
    return PythonEdit(insert_after_line(source, line_above, [line]), code.imports)


def _add_if(writer: IdiomWriter, target: SkipTarget, conditions: list[str]) -> PythonEdit:
    """Puts `if PLATFORM and CONDITIONS:` with a skip at the start of the test's body."""
    source = writer.module.source
    function = target.function
    operands = []
    imports: tuple[str, ...] = ()
    if writer.platform != EVERYWHERE:
        predicate = writer.predicate()
        operands.append(_as_operand(predicate.text))
        imports = predicate.imports
    for condition in conditions:
        operands.append(_as_operand(ast.unparse(parse_condition(condition))))
    header = f"if {' and '.join(operands)}:"
    stop = _stop_statement(writer, target)

    indent = indent_of(source, function.body[0])
    if indent.strip():
        raise CannotEdit(f"{function.name} is written on one line: give its body a line of its own first")
    if _has_skip_under(header, function, writer.module):
        return ALREADY_SKIPPED
    one_level = indent[len(indent_of(source, function)) :]
    lines = [indent + header, indent + one_level + stop.text]
    return PythonEdit(insert_after_line(source, _line_before_code(source, function), lines), imports + stop.imports)


def _as_operand(condition: str) -> str:
    return f"({condition})" if isinstance(parse_condition(condition), _LOOSER_THAN_AND) else condition


def _stop_statement(writer: IdiomWriter, target: SkipTarget) -> SkipCode:
    reason = writer.quoted(writer.reason)
    if not _uses_unittest(writer.module, target.owner):
        pytest = writer.library("pytest")
        return SkipCode(f"{pytest.text}.skip({reason})", pytest.imports)
    if _is_test_case(target.owner) and parameter_names(target.function)[:1] == ["self"]:
        return SkipCode(f"self.skipTest({reason})")
    unittest = writer.library("unittest")
    return SkipCode(f"raise {unittest.text}.SkipTest({reason})", unittest.imports)


def _has_skip_under(header: str, function: Function, module: Module) -> bool:
    for statement in function.body:
        is_skip = isinstance(statement, ast.If) and stop_in_statement(statement.body[0], module)
        if is_skip and module.source.code(statement).startswith(header):
            return True
    return False


def _line_before_code(source: SourceFile, function: Function) -> int:
    """Gives the last line of a function's docstring, or else the line before its first statement."""
    first = function.body[0]
    if ast.get_docstring(function) is not None:
        return last_line(first)
    line = first_line(first) - 1
    while source.lines[line - 1].lstrip().startswith("#"):  # a comment stays with its statement
        line -= 1
    return line


def _uses_unittest(module: Module, owner: ast.ClassDef | None) -> bool:
    """Whether a test gets unittest's skip, and not pytest's."""
    if owner is None or all(name_or_callee(base) == "object" for base in owner.bases):
        return False
    # unittest's skips work under both runners, so a class whose bases say nothing gets those, unless pytest is in use.
    return _is_test_case(owner) or "pytest" not in module.names


def _is_test_case(owner: ast.ClassDef | None) -> bool:
    return owner is not None and any("TestCase" in ast.unparse(base) for base in owner.bases)
