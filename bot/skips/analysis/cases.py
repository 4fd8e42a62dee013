"""Counts the cases that a runner makes of a test, as far as its decorators spell them out."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import prod

from bot.skips.analysis.syntax import Elements, argument, elements_or_self, has_starred, text_of, without_call
from bot.sourcecode.python import dotted

# Any other decorator may make several tests of one.
_KEEPS_THE_COUNT = re.compile(r"skip|xfail|expectedfailure|\bmark\.|\bpatch\b|^staticmethod$", re.IGNORECASE)
_FROM_A_LIST = ("parameters", "named_parameters", "expand")  # of absl and of the package parameterized


@dataclass(frozen=True)
class Cases:
    """How many cases there are. Unless it is exact, that is the fewest that there can be."""

    count: int = 1
    is_exact: bool = True
    parameters: frozenset[str] = frozenset()  # those that the decorators fill

    def times(self, other: "Cases") -> "Cases":
        return Cases(self.count * other.count, self.is_exact and other.is_exact, self.parameters | other.parameters)


SOME = Cases(is_exact=False)


def cases_from(decorators: Iterable[ast.expr]) -> Cases:
    cases = Cases()
    for decorator in decorators:
        cases = cases.times(_cases_of(decorator))
    return cases


def _cases_of(decorator: ast.expr) -> Cases:
    name = dotted(without_call(decorator)) or ""
    *owners, last = name.split(".")
    if isinstance(decorator, ast.Call):
        if last == "parametrize":
            return _parametrized(decorator)
        if "parameterized" in owners and last in _FROM_A_LIST:
            return _listed(decorator)
        if "parameterized" in owners and last == "product":
            return _product(decorator)
    if _KEEPS_THE_COUNT.search(name) and last != "usefixtures":
        return Cases()
    return SOME


def _parametrized(call: ast.Call) -> Cases:
    names = argument(call, 0, "argnames")
    count = _length(argument(call, 1, "argvalues"))
    if names is None or count is None:
        return SOME
    written = ",".join(text_of(name) or "" for name in elements_or_self(names))
    return Cases(count, parameters=frozenset(re.findall(r"\w+", written)))


def _listed(call: ast.Call) -> Cases:
    """Reads `parameters(a, b)` and `parameters([a, b])`."""
    if len(call.args) > 1 and not has_starred(call.args):
        return Cases(len(call.args))
    count = _length(call.args[0]) if len(call.args) == 1 else None
    return Cases(count) if count else SOME


def _product(call: ast.Call) -> Cases:
    lengths = [_length(values) or 0 for values in [*call.args, *(given.value for given in call.keywords)]]
    return Cases(prod(lengths)) if all(lengths) else SOME


def _length(values: ast.expr | None) -> int | None:
    if isinstance(values, Elements) and values.elts and not has_starred(values.elts):
        return len(values.elts)
    return None
