"""Python's tracebacks, as the interpreter prints them and in each of pytest's styles."""

import textwrap
from dataclasses import replace

from collectors.signatures.exception import RaisedError, TracebackFrame
from collectors.signatures.patterns import compiled, match, search, text_of
from collectors.signatures.places import tidy_path

MAX_CAUSES = 5

_CHAIN = (
    r"^ {0,8}(?:During handling of the above exception, another exception occurred"
    r"|(The above exception was the direct cause) of the following exception): *+$"
)
_NATIVE_FRAME = r'( *+)File "([^"\n]{1,500})", line <count>(?:,? in (\S{1,200}))?'
_PYTEST_PLACE = r"((?:[A-Za-z]:)?[^\s:>][^:\n]{0,500}?\.\w{1,5}|<[^>\n]{1,100}>):<count>:(?: in (\S{1,200})$| (.*)|$)"
_FIRST_ERROR_LINE = r"^E ++(?!= )\S"  # `E = 3` is a local variable
_EXCEPTION = r"((?:[A-Za-z_<][\w<>]{0,80}\.){0,12}[A-Za-z_]\w{0,80})(?::(?!:) ?|[ \t]*+$)"
_EXCEPTION_ENDING = (
    r"(?:Error|Exception|Failure|Failed|Warning|Exit|Interrupt|Timeout|Expired|Group"
    r"|\.(?:[A-Z]\w*+|\w*?error|timeout))$"
)


def read_python(text: str) -> RaisedError:
    """The exception that ended the test: the last of a chain. Text with no traceback is taken as a bare message."""
    pieces = compiled(_CHAIN).split(text) if "above exception" in text else [text]
    causes = 0
    while causes < MAX_CAUSES and 2 * causes + 1 < len(pieces) and pieces[-2 * causes - 2]:
        causes += 1
    first, *later = (_read_one(piece) for piece in pieces[-2 * causes - 1 :: 2])
    for raised in later:
        first = replace(raised, cause=first)
    return first


def read_handled(text: str) -> list[RaisedError]:
    """The exceptions of a chain during whose handling another was raised, with no `from`."""
    if "During handling" not in text:
        return []
    pieces = compiled(_CHAIN).split(text)
    links = list(zip(pieces[::2], pieces[1::2], strict=False))[-MAX_CAUSES:]
    return [_read_one(piece) for piece, is_cause in links if not is_cause]


def read_quoted(message: str) -> RaisedError | None:
    """The exception that a message quotes whole: a worker process's, or one inside Chainer's wrapper."""
    if "(caused by)\n" in message:
        quoted = _named(message.rpartition("(caused by)\n")[2].strip())
    elif start := search(r"^ *+Traceback \(most recent call last\):", message):
        quoted = read_python(textwrap.dedent(message[start.start() :]))
    else:
        return None
    return quoted if quoted.exception else None


def _read_one(text: str) -> RaisedError:
    if search(r"^E? *+\+ Exception Group Traceback", text):
        text = compiled(r"^E? *+[|+] ?").sub("", text)
    marked = search(_FIRST_ERROR_LINE, text)
    native = search("^" + _NATIVE_FRAME, text) if 'File "' in text else None
    if marked and not (native and "Traceback (most recent call last)" in text[: marked.start()]):
        return _read_pytest(text[: marked.start()].split("\n"), text[marked.start() :].split("\n"))
    if native and _opens_with_traceback(text[: native.start()]):
        return _read_native(text[native.start() :].split("\n"))
    return _read_bare(text.strip())


def _opens_with_traceback(before: str) -> bool:
    return "Traceback (most recent call last)" in before or not before.strip()


def _read_pytest(before: list[str], rest: list[str]) -> RaisedError:
    end = next((index for index, line in enumerate(rest) if line.strip() and line[:2].strip() != "E"), len(rest))
    margin = len(rest[0]) - len(rest[0][1:].lstrip())
    message = "\n".join(line[margin:] if line[1:margin].isspace() else line[1:].lstrip() for line in rest[:end])
    raised = _named(message.rstrip())
    return replace(raised, frames=_pytest_frames([*before, *rest[end:]]))


def _pytest_frames(lines: list[str]) -> tuple[TracebackFrame, ...]:
    """The long style puts a frame's place after its source, and the short style before it."""
    frames = []
    function = source = None
    definition, place = compiled(r"(?: {4,80})?(?:async )?def (\w{1,200})\("), compiled(_PYTEST_PLACE)
    for index, line in enumerate(lines):
        if line.startswith(">"):
            source = line[1:].strip()
            function = function or text_of(r"\A(?:async )?def (\w{1,200})\(", source)  # all on one line
        elif function is None and (found := definition.match(line)):
            function = found[1]
        elif line.startswith("_ _ _"):
            function = source = None
        elif line[:1] != " " and (found := place.match(line.rstrip())) and " = " not in found[1]:
            if found[3]:
                following = lines[index + 1] if index + 1 < len(lines) else ""
                function, source = found[3], following.strip() if following.startswith(" ") else None
            frames.append(TracebackFrame(tidy_path(found[1]), int(found[2]), function, source))
            function = source = None
    return tuple(frames)


def _read_native(lines: list[str]) -> RaisedError:
    frames: list[TracebackFrame] = []
    stray: list[str] = []
    indent, pattern = 0, compiled(_NATIVE_FRAME)
    for index, line in enumerate(lines):
        code = line.lstrip()
        depth = len(line) - len(code)
        if found := pattern.match(line):
            indent = len(found[1])
            frames.append(TracebackFrame(tidy_path(found[2]), int(found[3]), found[4]))
        elif not code or code.startswith(("[Previous line", "...", "Traceback (most")):
            continue
        elif depth <= indent and (_named(code).exception or (depth < indent and not stray and match(_EXCEPTION, code))):
            return replace(_named("\n".join([code, *lines[index + 1 :]]).rstrip(), sure=True), frames=tuple(frames))
        elif depth < indent:
            stray.append(line)  # buffered output can land in the middle of a traceback
        elif frames[-1].source is None:
            frames[-1] = replace(frames[-1], source=code.rstrip())
    return RaisedError("\n".join(stray), frames=tuple(frames))


def _read_bare(text: str) -> RaisedError:
    """A line of the short summary, one of `--tb=line`, or just the message."""
    if summary := match(r"(?:FAILED|ERROR) [^\n]{1,2000}? - ", text):
        return _named(text[summary.end() :])
    if (place := match(_PYTEST_PLACE, text)) and place[4]:
        return replace(_named(text[place.start(4) :]), frames=(TracebackFrame(tidy_path(place[1]), int(place[2])),))
    return _named(text)


def _named(text: str, sure: bool = False) -> RaisedError:
    """Splits `ValueError: words`. pytest leaves the name out before a rewritten `assert`."""
    if text.startswith("assert "):
        return RaisedError(text, "AssertionError")
    found = match(_EXCEPTION, text)
    if found and (sure or search(_EXCEPTION_ENDING, found[1]) or match(r"(?:[A-Z][a-z]++){2}", found[1])):
        return RaisedError(text[found.end() :].strip(), found[1])
    return RaisedError(text)
