"""pytest's node ids, which may hold spaces, brackets and " - ", and the titles that it makes of them."""

import re
from collections.abc import Callable, Container

from collectors.lazy_pattern import LazyPattern
from collectors.runners.core.reader import MAX_NAME_LENGTH
from collectors.test_ids import file_of, is_test_file, without_parameters

_MAX_CUTS = 50  # places in one line that are tried as the end of an id
_MAX_LABELS = 20  # places in one title that are tried as the start of a subtest's label

_UP_TO_PARAMETERS = LazyPattern(r"(?:[A-Za-z]:)?[^\s:\[]++::[^\s\[]*+")
_END_OF_PARAMETERS = LazyPattern(r"\](?=@\S|\s|$)")  # xdist may add `@group`
_SUBTEST_LABEL = LazyPattern(r" (?:\[|\(\w+=|\(<subtest>)")
# A frame of a traceback, in pytest's style or in the interpreter's.
_FRAME = LazyPattern(
    r"\n(?:(?P<path>\S+\.py):\d+:(?: in (?P<function>\S+))?"
    r'| *File "(?P<native_path>[^"\n]+\.py)", line \d+,? in (?P<native_function>\S+))'
)


def normal(node: str) -> str:
    """Gives an id one spelling on every system and version: pytest 3 wrote `Class::()::test`."""
    path, separator, rest = node.partition("::")
    return path.replace("\\", "/") + separator + rest.replace("::()::", "::")


def split_node(line: str, can_follow: Callable[[str], bool] = lambda rest: False) -> tuple[str, str] | None:
    """Splits a line into the node id at its start and the rest. `can_follow` knows what is likely to follow an id."""
    head = _UP_TO_PARAMETERS.match(line)
    if head is None:
        return None
    end = head.end()
    if line.startswith("[", end):
        end = _end_of_parameters(line, end, can_follow)
    return line[:end], line[end:]


def _end_of_parameters(line: str, start: int, can_follow: Callable[[str], bool]) -> int:
    """Chooses among the closing brackets, since parameters may hold brackets of their own, even unpaired."""
    ends = [bracket.end() for bracket in _END_OF_PARAMETERS.finditer(line, start, MAX_NAME_LENGTH)][:_MAX_CUTS]
    for end in ends:
        if can_follow(line[end:]):
            return end
    for end in ends:
        if _is_balanced(line[:end]):
            return end
    return ends[0] if ends else start


def split_summary(line: str, titles: Container[str]) -> tuple[str, str]:
    """Splits `node - message`, where both may hold " - ". `titles` are those of the sections that were seen."""
    end = _end_of_node_in_summary(line, titles)
    node = line[:end][:MAX_NAME_LENGTH]
    return normal(node), line[end + len(" - ") :]


def _end_of_node_in_summary(line: str, titles: Container[str]) -> int:
    ends = [dash.start() for dash in re.finditer(" - ", line[:MAX_NAME_LENGTH])][:_MAX_CUTS]
    ends.append(len(line.rstrip()))  # there may be no message
    for end in ends:
        if title_of(line[:end]) in titles:
            return end
    for end in ends:
        if _is_balanced(line[:end]):
            return end
    for end in ends:
        if line.endswith("]", 0, end):
            return end
    return ends[0]


def _is_balanced(text: str) -> bool:
    return text.count("[") == text.count("]")


def subtest_node(text: str) -> str:
    """Gives what follows a subtest's label, `[message] (i=1)`."""
    match = re.search(r"(?:^|[)\]]) ([^\s:\[]+::)", text[:MAX_NAME_LENGTH])
    return text[match.start(1) :] if match else text.strip()


def title_of(node: str) -> str:
    """Gives what heads a test's section under FAILURES: `a.py::T::test_x[1]` has the title `T.test_x[1]`."""
    name = node.removeprefix(f"{file_of(node)}::") or node
    path_of_classes = without_parameters(name)
    return path_of_classes.replace("::", ".") + name.removeprefix(path_of_classes)


def without_subtest_label(title: str) -> str:
    """Gives the title of a subtest's own test. Any other title stays as it is."""
    for label in list(_SUBTEST_LABEL.finditer(title))[:_MAX_LABELS]:
        head = title[: label.start()]
        if head == "[doctest]" or not _is_balanced(head):
            continue
        if head.endswith("]") or " " not in head:
            return head
    return title


def function_of(name: str) -> str:
    """Gives the function's name from a node id or from a title."""
    return re.split(r"::|\.", without_parameters(name))[-1]


def node_of(title: str, path: str | None) -> str:
    """Makes a node id from a section's title and, if it is known, the test's file."""
    if title.startswith("[doctest] "):
        name = title.removeprefix("[doctest] ")
    elif holder := re.match(r"(\w[^\[{]*+\{.*\})\.(?=\w)", title):  # Chainer and CuPy put parameters in a class's name
        name = f"{holder[1]}::{title[holder.end() :]}"
    else:
        dotted = without_parameters(title)
        name = re.sub(r"\.(?=[^\W\d])", "::", dotted) + title.removeprefix(dotted)
    return f"{path}::{name}" if path else name


def file_in(traceback: str, title: str, root: str) -> str | None:
    """Finds a test's file, for a log that never gives its id: where its function is, or else the first test file."""
    function = function_of(title)
    first_test_file = None
    for frame in _FRAME.finditer(traceback):
        path = frame["path"] or frame["native_path"]
        if (frame["function"] or frame["native_function"]) == function:
            return _relative(path, root)
        if first_test_file is None and _is_test_file(path):
            first_test_file = _relative(path, root)
    return first_test_file


def running_test(dump: str, root: str) -> str | None:
    """Finds the test in a stack dump. Its class and parameters are not shown there."""
    for frame in _FRAME.finditer(dump):
        path, function = frame["native_path"], frame["native_function"]
        if path and function.startswith("test") and _is_test_file(path):
            return f"{_relative(path, root)}::{function}"
    return None


def _is_test_file(path: str) -> bool:
    return is_test_file(path[-300:].replace("\\", "/"))


def _relative(path: str, root: str) -> str:
    path = path.replace("\\", "/")
    if not root:
        return path
    folder = root.replace("\\", "/").rstrip("/")
    return path.removeprefix(f"{folder}/")
