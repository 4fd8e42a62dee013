"""The condition that tells a failing case from the others that reach the same assertion. Pure."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.sourcecode.python import Function, dotted, last_name
from bot.tolerances.find.indexed_modules import Module
from bot.tolerances.model import CaseCondition

Variables = Mapping[str, str]  # as the probe gives them


@dataclass(frozen=True)
class Clue:
    hop: int  # the call on the route at which it can be tested
    name: str
    value: str  # as the probe gives it
    case: CaseCondition

    def names_dtype(self, dtype: str) -> bool:
        return self.value.strip("'\"").rpartition(".")[2] == dtype

    def rules_out(self, variables: Variables) -> bool:
        return self.name in variables and variables[self.name] != self.value


def clues_in(module: Module, function: Function, hop: int, variables: Variables) -> list[Clue]:
    """The variables that source code can compare, the most telling first."""
    clues = [
        Clue(hop, name, value, case)
        for name, value in variables.items()
        if (case := _case(module, function, name, value))
    ]

    def rank(clue: Clue) -> tuple[bool, bool, bool]:
        return "float" not in clue.value, not clue.value.startswith("'"), clue.value[0].isdigit()

    return sorted(clues, key=rank)


def fewest(clues: Sequence[Clue], ruled_out: Sequence[set[int]], rivals: int) -> list[Clue] | None:
    """A few clues that between them rule out every rival. `ruled_out` has, for each clue, those that it does."""
    left, chosen = set(range(rivals)), []
    while left:
        best = max(range(len(clues)), key=lambda index: len(ruled_out[index] & left), default=None)
        if best is None or not ruled_out[best] & left:
            return None
        chosen.append(clues[best])
        left -= ruled_out[best]
    return chosen


def loop_variables(module: Module, node: ast.AST) -> set[str]:
    targets = []
    for outer in module.ancestors(node):
        loops = [outer] if isinstance(outer, ast.For) else getattr(outer, "generators", [])
        targets += [loop.target for loop in loops]
    return {name.id for target in targets for name in ast.walk(target) if isinstance(name, ast.Name)}


def _case(module: Module, function: Function, name: str, value: str) -> CaseCondition | None:
    if not name.isidentifier() or len(value) > 80:
        return None
    try:
        ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return _named_case(module, function, name, value)
    return CaseCondition(variable=name, value=value)


def _named_case(module: Module, function: Function, name: str, value: str) -> CaseCondition | None:
    """A dtype, function or member of an enum, spelt as the file spells it."""
    library, _, last = value.rpartition(".")
    if not last.isidentifier() or last in ("nan", "inf"):
        return None
    if library:
        spelt = [alias for alias, full in module.imports.items() if full == value]
        spelt += [f"{alias}.{last}" for alias, full in module.imports.items() if full == library]
        return CaseCondition(variable=name, value=spelt[0]) if spelt else None
    for scope in (function, module.tree):
        if spellings := {text for node in ast.walk(scope) if last_name(node) == last and (text := dotted(node))}:
            if len(spellings) == 1:
                return CaseCondition(variable=name, value=spellings.pop())
            break
    return CaseCondition(variable=f"{name}.__name__", value=repr(last))
