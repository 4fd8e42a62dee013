"""Tolerances in C++: GoogleTest's EXPECT_NEAR, and the Arm Compute Library's validate().

Tests are mostly macros, which no parser turns into a sound tree. So tree-sitter supplies the tokens, which keeps
comments and strings out, and brackets are matched here, as the preprocessor would.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from bot.sourcecode.text import Splice, splice
from bot.tolerances.decide.round_numbers import round_up_to_two_digits, spell
from bot.tolerances.find.indexed_modules import Reader
from bot.tolerances.model import CannotEdit, ToleranceChange
from bot.tolerances.patch.comment import SIGN, marker_text, refuse_if_raised

NEAR = ("EXPECT_NEAR", "ASSERT_NEAR")
VALIDATE = "validate"
SUFFIXES = (".cpp", ".cc", ".cxx", ".cu", ".hip", ".h", ".hpp", ".cuh", ".inl")

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_LITERAL = re.compile(rf"({_NUMBER})([fFlL]?)")
_PRODUCT = re.compile(rf"({_NUMBER})([fFlL]?)(\s*\*[^+?-]+)")
_TEST_CASE = re.compile(r"(?:FIXTURE_)?(?:DATA_)?TEST_CASE(?:_NEW)?")
_LINE_END = re.compile(r"[\r\n]")
_WHOLE = ("string_literal", "raw_string_literal", "char_literal", "number_literal")


def is_cpp(file: str) -> bool:
    return PurePosixPath(file).suffix.lower() in SUFFIXES


@dataclass(frozen=True)
class CppToken:
    text: str
    start: int
    end: int
    line: int
    column: int


@dataclass(frozen=True)
class CppCall:
    name: CppToken
    arguments: tuple[tuple[int, int], ...]  # spans
    close: CppToken
    case: str  # ACL's name of the test case around it: CL/GEMM/Float/FP32/RunLarge


class CppFile:
    def __init__(self, data: bytes) -> None:
        import tree_sitter_cpp  # only C++ projects pay for loading these
        from tree_sitter import Language, Parser

        self.text = data.decode("latin-1")  # one character for each byte, so any encoding comes back as it was
        self.tokens: list[CppToken] = []
        pending = [Parser(Language(tree_sitter_cpp.language())).parse(data).root_node]
        while pending:
            node = pending.pop()
            if node.child_count and node.type not in _WHOLE:
                pending += reversed(node.children)
            elif node.type != "comment" and node.end_byte > node.start_byte:
                row, column = node.start_point
                start, end = node.start_byte, node.end_byte
                self.tokens.append(CppToken(self.text[start:end], start, end, row + 1, column))

    def code(self, span: tuple[int, int]) -> str:
        return self.text[span[0] : span[1]]

    @cached_property
    def assertions(self) -> list[CppCall]:
        return [call for call in self._calls() if self._is_approximate(call)]

    def _is_approximate(self, call: CppCall) -> bool:
        if call.name.text in NEAR:
            return len(call.arguments) == 3
        # validate() has overloads for paddings and valid regions, and its own definitions.
        return len(call.arguments) >= 3 and bool(call.case) and "tol" in self.code(call.arguments[2]).lower()

    def _calls(self) -> Iterator[CppCall]:
        suites: list[str] = []
        case = ""
        for index, token in enumerate(self.tokens[:-2]):
            if self.tokens[index + 1].text != "(":
                continue
            if token.text == "TEST_SUITE":
                suites.append(self.tokens[index + 2].text)
            elif token.text == "TEST_SUITE_END":
                suites, case = suites[:-1], ""
            elif _TEST_CASE.fullmatch(token.text):
                case = "/".join([*suites, self.tokens[index + 2].text])
            elif token.text in (*NEAR, VALIDATE) and (call := self._call(index, case)):
                yield call

    def _call(self, index: int, case: str) -> CppCall | None:
        arguments, depth, first = [], 0, index + 2
        for at in range(index + 1, min(len(self.tokens), index + 2000)):
            text = self.tokens[at].text
            depth += (text in ("(", "{")) - (text in (")", "}"))
            if depth == 0 or (depth == 1 and text == ","):
                arguments.append((self.tokens[first].start, self.tokens[at - 1].end))
                first = at + 1
            if depth == 0:
                return CppCall(self.tokens[index], tuple(arguments), self.tokens[at], case)
        return None

    def declaration(self, name: str) -> tuple[int, int] | None:
        """The span of the statement that declares a constant, as `Type name(...)`, `{...}` or `= ...`."""
        for index, token in enumerate(self.tokens[1:-1], 1):
            before, after = self.tokens[index - 1].text, self.tokens[index + 1].text
            if token.text == name and after in ("(", "{", "=") and (before == ">" or before.isidentifier()):
                end = next((one for one in self.tokens[index:] if one.text == ";"), token)
                return self.line_start(token.start), end.end
        return None

    def value_of(self, span: tuple[int, int]) -> float | None:
        """A literal, or a constant of this file that is set to one."""
        code = self.code(span)
        if code.isidentifier() and (declared := self.declaration(code)):
            code = self.code(declared).partition(code)[2]
        found = re.fullmatch(rf"[\s=({{]*(?:[\w:<>]+\(\s*)*({_NUMBER})[fFlL]?[\s)}};]*", code)
        return float(found[1]) if found else None

    def is_relative(self, call: CppCall) -> bool:
        code = self.code(call.arguments[2])
        declared = self.declaration(code)
        return "AbsoluteTolerance" not in (self.code(declared) if declared else code)

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def line_end(self, offset: int) -> int:
        found = _LINE_END.search(self.text, offset)
        return found.start() if found else len(self.text)


def apply_changes(read: Reader, changes: Sequence[ToleranceChange]) -> dict[str, bytes]:
    texts = {}
    for name in {change.file for change in changes}:
        file, splices, taken = CppFile(read(name)), [], set[str]()
        calls = {(call.name.line, call.name.column): call for call in file.assertions}
        for change in (change for change in changes if change.file == name):
            if not (call := calls.pop((change.line, change.column), None)) or change.knob != "atol":
                raise CannotEdit(f"there is no EXPECT_NEAR or validate() to be given an atol at {name}:{change.line}")
            refuse_if_raised(file.text[file.line_start(call.name.start) : file.line_end(call.close.end)], change)
            splices += _near(file, call, change) if call.name.text in NEAR else _fallback(file, call, change, taken)
        texts[name] = splice(file.text, splices).encode("latin-1")
    return texts


def _near(file: CppFile, call: CppCall, change: ToleranceChange) -> list[Splice]:
    span = call.arguments[2]
    code = file.code(span)
    if literal := _LITERAL.fullmatch(code):
        if float(literal[1]) >= change.value:
            raise CannotEdit(f"the limit at {change.file}:{change.line} is already {code}")
        new = _floating(change.value) + literal[2]
    elif (product := _PRODUCT.fullmatch(code)) and change.old_atol:
        factor = round_up_to_two_digits(float(product[1]) * change.value / change.old_atol)
        new = (_floating(factor) if product[2] else spell(factor)) + product[2] + product[3]
    else:  # a name that others share; gtest.h brings in <algorithm>
        new = f"std::max<double>({code}, {_floating(change.value)})"
    return [Splice(*span, new), _comment(file, call.close.end, change)]


def _fallback(file: CppFile, call: CppCall, change: ToleranceChange, taken: set[str]) -> list[Splice]:
    """Adds validate()'s fifth argument, as a constant beside the relative tolerance."""
    relative = file.code(call.arguments[2])
    if not (declared := file.declaration(relative)):
        raise CannotEdit(f"{relative} is not declared in {change.file}, so a new constant has no place beside it")
    if len(call.arguments) > 4 and (shared := file.declaration(file.code(call.arguments[4]))):
        refuse_if_raised(file.text[shared[0] : file.line_end(shared[1])], change)
    stem = "abs_" + relative.removeprefix("rel_")
    taken |= {token.text for token in file.tokens}
    suffixes = ["", "_" + call.case.rpartition("/")[2].lower(), *(f"_{n}" for n in range(2, len(taken) + 3))]
    name = next(stem + suffix for suffix in suffixes if stem + suffix not in taken)
    taken.add(name)
    at, newline = _after_comments(file, declared[1]), "\r\n" if "\r\n" in file.text else "\n"
    indent = file.code(declared)[: -len(file.code(declared).lstrip())]
    about = f"/**< For values too small for {relative}. {SIGN}{marker_text(change)} */"
    constant = Splice(at, at, f"{newline}{indent}constexpr float {name}({_floating(change.value)}f); {about}")
    if len(call.arguments) > 4:
        return [constant, Splice(*call.arguments[4], name)]
    end = call.arguments[-1][1]
    # The fourth argument is the share of elements that may mismatch.
    return [constant, Splice(end, end, f", 0.f, {name}" if len(call.arguments) == 3 else f", {name}")]


def _after_comments(file: CppFile, offset: int) -> int:
    """The end of a line, or of a block comment that starts on it."""
    end = file.line_end(offset)
    opened = file.text.rfind("/*", offset, end)
    return file.line_end(max(end, file.text.find("*/", opened))) if opened >= 0 else end


def _comment(file: CppFile, offset: int, change: ToleranceChange) -> Splice:
    end = file.line_end(offset)
    if file.text[offset:end].rstrip().endswith("\\") or "/*" in file.text[offset:end]:
        return Splice(offset, offset, f" /* {SIGN}{marker_text(change)} */")
    return Splice(end, end, f"  // {SIGN}{marker_text(change)}")


def _floating(value: float) -> str:
    text = spell(value)
    return f"{text}.0" if text.isdigit() else text
