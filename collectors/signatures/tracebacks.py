"""Python's tracebacks, as the interpreter prints them and in each of pytest's styles."""

import re
import textwrap
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from collectors.signatures.exception import RaisedError, TracebackFrame
from collectors.signatures.patterns import compiled, match, search, start_of_line, text_of
from collectors.signatures.places import tidy_path

MAX_CAUSES = 5

_CHAIN = (
    r"\n {0,8}(?:During handling of the above exception, another exception occurred"
    r"|(The above exception was the direct cause) of the following exception): *+$"
)
# Its groups are the indent, the file, the line and the function.
_NATIVE_FRAME = r'( *+)File "([^"\n]{1,500})", line <count>(?:,? in (\S{1,200}))?'
# `file:line:`, and then either ` in function` or a message. These are its four groups.
_PYTEST_PLACE = r"((?:[A-Za-z]:)?[^\s:>][^:\n]{0,500}?\.\w{1,5}|<[^>\n]{1,100}>):<count>:(?: in (\S{1,200})$| (.*)|$)"
_DEFINITION = r"(?:async )?def (\w{1,200})\("
_TRACEBACK = "Traceback (most recent call last)"
_FIRST_ERROR_LINE = r"E ++(?!= )\S"  # `E = 3` is a local variable
_EXCEPTION = r"((?:[A-Za-z_<][\w<>]{0,80}\.){0,12}[A-Za-z_]\w{0,80})(?::(?!:) ?|[ \t]*+$)"
_EXCEPTION_ENDING = (
    r"(?:Error|Exception|Failure|Failed|Warning|Exit|Interrupt|Timeout|Expired|Group"
    r"|\.(?:[A-Z]\w*+|\w*?error|timeout))$"
)


def read_python(text: str) -> RaisedError:
    """Reads the exception that ended the test: the last of a chain. Text with no traceback is a bare message."""
    earlier, last = _split_chain(text)
    causes = []
    for earlier_text, is_cause in reversed(earlier[-MAX_CAUSES:]):
        if not is_cause:
            break
        causes.append(earlier_text)
    cause = None
    for cause_text in reversed(causes):
        cause = replace(_read_one(cause_text), cause=cause)
    return replace(_read_one(last), cause=cause)


def read_handled(text: str) -> list[RaisedError]:
    """Reads the exceptions of a chain during whose handling another was raised, with no `from`."""
    if "During handling" not in text:
        return []
    earlier, _ = _split_chain(text)
    return [_read_one(earlier_text) for earlier_text, is_cause in earlier[-MAX_CAUSES:] if not is_cause]


def last_of_chain(text: str) -> str:
    """The text of the exception that ended the test."""
    return _split_chain(text)[1]


@lru_cache(maxsize=4)
def _split_chain(text: str) -> tuple[list[tuple[str, bool]], str]:
    """Gives the text of each earlier exception, with whether it caused the next, and then the text of the last."""
    if "above exception" not in text:
        return [], text
    *pieces, last = compiled(_CHAIN).split("\n" + text)  # a pattern that starts with a newline is far quicker
    texts, direct_causes = pieces[::2], pieces[1::2]
    return [(earlier, bool(is_cause)) for earlier, is_cause in zip(texts, direct_causes, strict=True)], last


@lru_cache(maxsize=16)
def read_quoted(message: str) -> RaisedError | None:
    """Reads the exception that a message quotes whole: a worker process's, or one inside Chainer's wrapper."""
    if "(caused by)\n" in message:
        quoted = _split_name(message.rpartition("(caused by)\n")[2].strip())
    elif start := search(r"^ *+Traceback \(most recent call last\):", message):
        quoted = read_python(textwrap.dedent(message[start.start() :]))
    else:
        return None
    return quoted if quoted.exception else None


@lru_cache(maxsize=64)  # a failure is asked about several times, and the cases of a function share their tracebacks
def _read_one(text: str) -> RaisedError:
    if "Exception Group" in text and search(r"^E? *+\+ Exception Group Traceback", text):
        text = compiled(r"^E? *+[|+] ?").sub("", text)  # the lines of the box that is drawn around a group
    native_frame = start_of_line(_NATIVE_FRAME, text) if 'File "' in text else None
    error_line = start_of_line(_FIRST_ERROR_LINE, text)
    if error_line is not None:
        before = text[:error_line]
        rest = text[error_line:]
        is_inside_native = native_frame is not None and _TRACEBACK in before  # its message quotes pytest's output
        if not is_inside_native:
            return _read_pytest(before.split("\n"), rest.split("\n"))
    if native_frame is not None:
        before = text[:native_frame]
        rest = text[native_frame:]
        if _TRACEBACK in before or not before.strip():
            return _read_native(rest.split("\n"))
    return _read_bare(text.strip())


def _read_pytest(before: list[str], rest: list[str]) -> RaisedError:
    """Reads one of pytest's styles. `rest` begins with the message, each of whose lines has an `E` in its margin."""
    margin = len(rest[0]) - len(rest[0][1:].lstrip())
    message_lines = []
    for line in rest:
        if line.strip() and line[:2].strip() != "E":
            break
        has_whole_margin = line[1:margin].isspace()
        message_lines.append(line[margin:] if has_whole_margin else line[1:].lstrip())
    after = rest[len(message_lines) :]
    raised = _split_name("\n".join(message_lines).rstrip())
    return replace(raised, frames=_pytest_frames([*before, *after]))


def _pytest_frames(lines: list[str]) -> tuple[TracebackFrame, ...]:
    """Reads the frames. The long style puts a frame's place after its source, and the short style before it."""
    frames = []
    function = source = None
    for line, next_line in pairwise([*lines, ""]):
        may_define = function is None and "def " in line  # later ones are nested
        definition = match("(?: {4,80})?" + _DEFINITION, line) if may_define else None
        if line.startswith(">"):  # the statement that failed
            source = line[1:].strip()
            if function is None:
                function = text_of(rf"\A{_DEFINITION}", source)  # a function that is all on one line
        elif line.startswith("_ _ _"):  # the rule between two frames
            function = source = None
        elif definition:
            function = definition[1]
        elif place := _place_in(line):
            path, number, short_style_function, _ = place.groups()
            if short_style_function:
                function = short_style_function
                source = next_line.strip() if next_line.startswith(" ") else None
            frames.append(TracebackFrame(tidy_path(path), int(number), function, source))
            function = source = None
    return tuple(frames)


def _place_in(line: str) -> re.Match[str] | None:
    if line.startswith(" ") or ":" not in line:  # source code, or no place
        return None
    place = match(_PYTEST_PLACE, line.rstrip())
    if place and " = " in place[1]:  # a local variable whose value holds a path
        return None
    return place


def _read_native(lines: list[str]) -> RaisedError:
    """Reads the interpreter's own style, from its first frame on."""
    frames: list[TracebackFrame] = []
    stray_lines: list[str] = []  # buffered output can land in the middle of a traceback
    frame_indent = 0
    for index, line in enumerate(lines):
        if frame := match(_NATIVE_FRAME, line):
            margin, path, number, function = frame.groups()
            frame_indent = len(margin)
            frames.append(TracebackFrame(tidy_path(path), int(number), function))
            continue
        words = line.lstrip()
        if not words or words.startswith(("[Previous line", "...", "Traceback (most")):
            continue
        indent = len(line) - len(words)
        is_left_of_frames = indent < frame_indent
        # Right after the frames, any name is taken for the exception's. Elsewhere it must look like one.
        any_name_will_do = is_left_of_frames and not stray_lines
        if indent <= frame_indent and _split_name(words, any_name_will_do).exception:
            message = "\n".join([words, *lines[index + 1 :]]).rstrip()
            return replace(_split_name(message, any_name_will_do=True), frames=tuple(frames))
        if is_left_of_frames:
            stray_lines.append(line)
        elif frames[-1].source is None:
            frames[-1] = replace(frames[-1], source=words.rstrip())
    return RaisedError("\n".join(stray_lines), frames=tuple(frames))


def _read_bare(text: str) -> RaisedError:
    """Reads a line of the short summary, one of `--tb=line`, or just the message."""
    if summary := match(r"(?:FAILED|ERROR) [^\n]{1,2000}? - ", text):
        return _split_name(text[summary.end() :])
    place = match(_PYTEST_PLACE, text)
    if place and place[4]:
        frame = TracebackFrame(tidy_path(place[1]), int(place[2]))
        return replace(_split_name(text[place.start(4) :]), frames=(frame,))
    return _split_name(text)


def _split_name(text: str, any_name_will_do: bool = False) -> RaisedError:
    """Splits `ValueError: words`. pytest leaves the name out before a rewritten `assert`."""
    if text.startswith("assert "):
        return RaisedError(text, "AssertionError")
    found = match(_EXCEPTION, text)
    if found is None:
        return RaisedError(text)
    name = found[1]
    if any_name_will_do or _looks_like_an_exception(name):
        return RaisedError(text[found.end() :].strip(), name)
    return RaisedError(text)


def _looks_like_an_exception(name: str) -> bool:
    if search(_EXCEPTION_ENDING, name):
        return True
    return match(r"(?:[A-Z][a-z]++){2}", name) is not None  # such as `NoSuchKey`
