"""One call of an approximate assertion."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple, Tuple

from .families import Comparison, MeasuredFamily

Span = Tuple[int, int, int, int]  # line, end line, column and end column

_NAMES_OF_ACTUAL = ("actual", "a", "x", "first", "input", "left")


class AssertionCall(NamedTuple):
    """The real assertion with its arguments. One is built for every call, and by position, which is faster."""

    family: MeasuredFamily
    real: Callable[..., Any]
    args: tuple[Any, ...]
    keywords: Any
    span: Span | None = None  # in instrumented source, where the frame's own position is that of the hook
    restate: Callable[[dict[str, Any], bool], None] | None = None  # changes its reading: see distance_calls.py

    def comparisons(self) -> list[Comparison]:
        try:
            return list(self.family.read(*self.args, **self.keywords))
        except Exception:  # bad arguments are the real assertion's to complain of
            return []

    def actual(self) -> Any:
        """Returns the argument that holds the result under test."""
        if len(self.args) > self.family.actual_at:
            return self.args[self.family.actual_at]
        return self.keywords[self._keyword_of_actual()]

    def with_actual(self, value: Any) -> AssertionCall:
        """Returns the same call with another result under test."""
        position = self.family.actual_at
        if len(self.args) > position:
            return self._replace(args=(*self.args[:position], value, *self.args[position + 1 :]))
        return self._replace(keywords={**self.keywords, self._keyword_of_actual(): value})

    def _keyword_of_actual(self) -> str:
        return next(name for name in _NAMES_OF_ACTUAL if name in self.keywords)


def holds(result: Any) -> bool | None:
    """Says whether a predicate's result is true throughout. Returns None if that cannot be known."""
    try:
        if hasattr(result, "all"):
            result = result.all()
        return bool(result)
    except Exception:  # a traced or fake tensor has no value yet
        return None
