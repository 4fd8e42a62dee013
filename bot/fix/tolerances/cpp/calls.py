"""Finding approximate assertions in C++: GoogleTest's EXPECT_NEAR, and the Arm Compute Library's validate()."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bot.sourcecode.cpp import Layout, without_directives
from bot.sourcecode.cuts import Span
from bot.sourcecode.text import SourceFile

NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"

_NEAR = ("EXPECT_NEAR", "ASSERT_NEAR")
_TEST_CASE = r"(?:FIXTURE_)?(?:DATA_)?TEST_CASE(?:_NEW)?"
_CALL = re.compile(rf"\b({'|'.join(_NEAR)}|validate|TEST_SUITE|TEST_SUITE_END|{_TEST_CASE})\s*\(")
_FIRST_WORD = re.compile(r"\s*(\w*)")
# A number with whatever may stand around it: `= 1e-3f;`, `(half(0.2));` or `Tolerance<float>(0.1f)`.
_WRAPPED_NUMBER = re.compile(rf"[\s=({{]*(?:[\w:<>]+\(\s*)*({NUMBER})[fFlL]?[\s)}};]*")
_LINE_END = re.compile(r"[\r\n]")


@dataclass(frozen=True, kw_only=True)
class CppCall:
    """`EXPECT_NEAR(a, b, limit)`, or `validate(target, reference, tolerance, share_of_mismatches, fallback)`."""

    name: str
    start: int
    end: int
    line: int
    column: int  # in bytes
    last_line: int
    arguments: tuple[Span, ...]
    case: str  # the Arm Compute Library's name of the test case around it: CL/GEMM/Float/FP32/RunLarge

    @property
    def is_near(self) -> bool:
        return self.name in _NEAR

    @property
    def tolerance(self) -> Span:
        """The limit of EXPECT_NEAR, or the tolerance of validate(), which is mostly a relative one."""
        return self.arguments[2]

    @property
    def fallback(self) -> Span | None:
        """The absolute tolerance that validate() tries on values that fail the relative one."""
        return self.arguments[4] if len(self.arguments) > 4 else None


class CppFile:
    """One C++ file. What the body of a macro holds is not looked at, as other tests may share it."""

    def __init__(self, data: bytes) -> None:
        self.text = data.decode("latin-1")  # one character for each byte, so any encoding comes back as it was
        self._layout = Layout(SourceFile(self.text))
        self._statements = without_directives(self._layout.code)
        self._declarations: dict[str, Span | None] = {}

    def code(self, span: Span) -> str:
        start, end = span
        return self.text[start:end]

    @cached_property
    def assertions(self) -> list[CppCall]:
        return [call for call in self._calls() if self._is_approximate(call)]

    @cached_property
    def words(self) -> set[str]:
        """Every name that the code uses."""
        return set(re.findall(r"\w+", self._layout.code))

    def declaration(self, name: str) -> Span | None:
        """The declaration of a constant, as `Type name(...)`, `{...}` or `= ...`, from the start of its line."""
        if name not in self._declarations:
            self._declarations[name] = self._find_declaration(name) if name.isidentifier() else None
        return self._declarations[name]

    def value_of(self, span: Span) -> float | None:
        """The value of a literal, or of a constant of this file that is set to one."""
        code = self.code(span)
        if declared := self.declaration(code):
            code = self.code(declared).partition(code)[2]
        found = _WRAPPED_NUMBER.fullmatch(code)
        return float(found[1]) if found else None

    def is_relative(self, call: CppCall) -> bool:
        """Whether the tolerance of a validate() is relative. It is taken to be, unless its type says otherwise."""
        declared = self.declaration(self.code(call.tolerance))
        return "AbsoluteTolerance" not in self.code(declared or call.tolerance)

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def line_end(self, offset: int) -> int:
        found = _LINE_END.search(self.text, offset)
        return found.start() if found else len(self.text)

    def _calls(self) -> Iterator[CppCall]:
        suites: list[str] = []
        case = ""
        for found in _CALL.finditer(self._statements):
            name = found[1]
            if name == "TEST_SUITE":
                suites.append(self._word_at(found.end()))
            elif name == "TEST_SUITE_END":
                suites = suites[:-1]
                case = ""
            elif "TEST_CASE" in name:
                case = "/".join([*suites, self._word_at(found.end())])
            elif call := self._call(found, case):
                yield call

    def _call(self, found: re.Match[str], case: str) -> CppCall | None:
        opening = found.end() - 1
        closing = self._layout.partners.get(opening)
        if closing is None:
            return None
        line = bisect_right(self._line_starts, found.start())
        return CppCall(
            name=found[1],
            start=found.start(),
            end=closing + 1,
            line=line,
            column=found.start() - self._line_starts[line - 1],
            last_line=bisect_right(self._line_starts, closing),
            arguments=tuple(self._layout.arguments(opening)),
            case=case,
        )

    def _is_approximate(self, call: CppCall) -> bool:
        if call.is_near:
            return len(call.arguments) == 3
        # validate() has its own definitions outside any test case, and overloads for paddings and valid regions.
        if not call.case or len(call.arguments) < 3:
            return False
        return "tol" in self.code(call.tolerance).lower()

    def _find_declaration(self, name: str) -> Span | None:
        for found in re.finditer(rf"\b{name}\s*(?:[({{]|=(?!=))", self._statements):
            if self._follows_a_type(found.start()):
                semicolon = self._statements.find(";", found.start())
                end = semicolon + 1 if semicolon >= 0 else found.start() + len(name)
                return self.line_start(found.start()), end
        return None

    def _follows_a_type(self, offset: int) -> bool:
        """Whether a name or the end of a template's arguments stands just before an offset."""
        before = self._statements[:offset].rstrip()
        if before.endswith(">"):
            return not before.endswith("->")
        return re.fullmatch(r"\w", before[-1:]) is not None

    def _word_at(self, offset: int) -> str:
        found = _FIRST_WORD.match(self._statements, offset)
        assert found
        return found[1]

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]
