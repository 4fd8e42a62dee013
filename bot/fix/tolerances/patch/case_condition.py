"""The condition that tells a failing case from the others that reach the same assertion. Pure."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.fix.tolerances.find.indexed_modules import IndexedModule
from bot.fix.tolerances.model import CaseCondition
from bot.sourcecode.python import Function, dotted, last_name, names_in
from collectors.errors import UserError

Variables = Mapping[str, str]  # as the probe gives them

_MAX_VALUE_LENGTH = 80


@dataclass(frozen=True)
class Clue:
    """A variable's value in the failing case."""

    hop: int  # the call on the path at which it can be tested
    name: str
    value: str  # as the probe gives it
    case: CaseCondition  # as source code can test it

    def names_dtype(self, dtype: str) -> bool:
        return self.value.strip("'\"").rpartition(".")[2] == dtype

    def holds_in(self, variables: Variables) -> bool:
        return variables.get(self.name) == self.value

    def rules_out(self, variables: Variables) -> bool:
        return self.name in variables and variables[self.name] != self.value


def name_clue(hop: int, expression: str, text: str) -> Clue:
    """The clue that an expression, such as the name of the test's class, gives this text."""
    return Clue(hop, expression, text, CaseCondition(variable=expression, value=repr(text)))


def clues_in(module: IndexedModule, function: Function, hop: int, variables: Variables) -> list[Clue]:
    """The variables that source code can compare, the most telling first."""
    clues = []
    for name, value in variables.items():
        if case := _condition_for(module, function, name, value):
            clues.append(Clue(hop, name, value, case))
    return sorted(clues, key=_rank)


def fewest_clues(clues: Sequence[Clue], ruled_out: Sequence[set[int]], others: int) -> list[Clue] | None:
    """A few clues that between them rule out all other cases. `ruled_out` has, for each clue, those that it does."""
    left = set(range(others))
    chosen = []
    while left:
        gains = [len(cases & left) for cases in ruled_out]
        if not any(gains):
            return None
        best = gains.index(max(gains))
        chosen.append(clues[best])
        left -= ruled_out[best]
    return chosen


def loop_variables(module: IndexedModule, node: ast.AST) -> set[str]:
    """The variables of the loops and comprehensions around a node."""
    names = set()
    for outer in module.ancestors(node):
        loops = [outer] if isinstance(outer, ast.For) else getattr(outer, "generators", [])
        for loop in loops:
            names |= names_in(loop.target)
    return names


def write_condition(cases: Sequence[CaseCondition], platform_condition: str = "") -> str:
    """The Python expression that holds only in these cases, and only on that platform. It is empty for all cases."""
    parts = []
    for case in cases:
        operator = "is" if case.value in ("None", "True", "False") else "=="
        parts.append(f"{case.variable} {operator} {case.value}")
    if platform_condition:
        parts.append(_as_operand(platform_condition))
    return " and ".join(parts)


def _as_operand(condition: str) -> str:
    code = condition.strip()
    try:
        expression = ast.parse(code, mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise UserError(f"the platform's condition {condition!r} is no Python expression: fix the settings") from error
    return f"({code})" if isinstance(expression, ast.BoolOp | ast.IfExp | ast.Lambda) else code


def _rank(clue: Clue) -> tuple[bool, bool, bool]:
    """Puts dtypes first, then strings, and numbers last."""
    return "float" not in clue.value, not clue.value.startswith("'"), clue.value[0].isdigit()


def _condition_for(module: IndexedModule, function: Function, name: str, value: str) -> CaseCondition | None:
    if not name.isidentifier() or len(value) > _MAX_VALUE_LENGTH:
        return None
    try:
        ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return _condition_by_name(module, function, name, value)
    return CaseCondition(variable=name, value=value)


def _condition_by_name(module: IndexedModule, function: Function, name: str, value: str) -> CaseCondition | None:
    """The condition for a dtype, a function or a member of an enum, spelt as the file spells it."""
    library, _, last = value.rpartition(".")
    if not last.isidentifier() or last in ("nan", "inf"):
        return None
    if library:
        spellings = [alias for alias, full_name in module.imports.items() if full_name == value]
        spellings += [f"{alias}.{last}" for alias, full_name in module.imports.items() if full_name == library]
        return CaseCondition(variable=name, value=spellings[0]) if spellings else None

    spellings = _spellings_in(function, last) or _spellings_in(module.tree, last)
    if len(spellings) == 1:
        return CaseCondition(variable=name, value=spellings[0])
    return CaseCondition(variable=f"{name}.__name__", value=repr(last))


def _spellings_in(scope: ast.AST, last: str) -> list[str]:
    """The distinct dotted names that end in `last`."""
    names = {dotted(node) for node in ast.walk(scope) if last_name(node) == last}
    return [name for name in names if name]
