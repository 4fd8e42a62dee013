"""pytest's node ids, which may hold spaces, brackets and " - ", and the titles that it makes of them."""

import re
from collections.abc import Callable, Container

MAX_NAME_LENGTH = 4096
_HEAD = re.compile(r"(?:[A-Za-z]:)?[^\s:\[]++::[^\s\[]*+")
_FRAME = re.compile(r'\n(?:(\S+\.py):\d+:(?: in (\S+))?| *File "([^"\n]+\.py)", line \d+,? in (\S+))')
_TEST_FILE = re.compile(r"(?:^|[/\\])(?:test[^/\\]*|[^/\\]*_tests?)\.py$")


def normal(node: str) -> str:
    """One spelling on every system and version: pytest 3 wrote `Class::()::test`."""
    path, separator, rest = node.partition("::")
    return path.replace("\\", "/") + separator + rest.replace("::()::", "::")


def split_node(line: str, fits: Callable[[str], object] = lambda rest: False) -> tuple[str, str] | None:
    """A line that starts with a node id, as that and whatever follows it. `fits` knows what is likely to follow."""
    head = _HEAD.match(line)
    if head is None:
        return None
    end = head.end()
    if line.startswith("[", end):
        ends = [end + match.end() for match in re.finditer(r"\](?=@\S|\s|$)", line[end:MAX_NAME_LENGTH])][:50]
        fitting = (at for at in ends if fits(line[at:]))
        whole = (at for at in ends if _balanced(line[:at]))
        end = next(fitting, None) or next(whole, ends[0] if ends else end)
    return line[:end], line[end:]


def split_summary(line: str, titles: Container[str]) -> tuple[str, str]:
    """`node - message`, where both may hold " - "."""
    cuts = [match.start() for match in re.finditer(" - ", line[:MAX_NAME_LENGTH])][:50]
    cuts.append(len(line.rstrip()))
    known = (cut for cut in cuts if title_of(line[:cut]) in titles)
    whole = (cut for cut in cuts if _balanced(line[:cut]))
    closed = (cut for cut in cuts if line.endswith("]", 0, cut))
    cut = next(known, None) or next(whole, None) or next(closed, cuts[0])
    return normal(line[:cut][:MAX_NAME_LENGTH]), line[cut + 3 :]


def _balanced(text: str) -> bool:
    return text.count("[") == text.count("]")


def title_of(node: str) -> str:
    """What heads the test's section under FAILURES."""
    name, bracket, parameters = (node.partition("::")[2] or node).partition("[")
    return name.replace("::", ".") + bracket + parameters


def function_of(name: str) -> str:
    return re.split(r"::|\.", name.partition("[")[0])[-1]


def node_of(title: str, path: str | None) -> str:
    if title.startswith("[doctest] "):
        name = title.removeprefix("[doctest] ")
    elif owner := re.match(r"(\w[^\[{]*+\{.*\})\.(?=\w)", title):  # Chainer and CuPy put parameters in the class's name
        name = f"{owner[1]}::{title[owner.end() :]}"
    else:
        name, bracket, parameters = title.partition("[")
        name = re.sub(r"\.(?=[^\W\d])", "::", name) + bracket + parameters
    return f"{path}::{name}" if path else name


def file_in(traceback: str, title: str, root: str) -> str | None:
    """The test's file, for a log that never gives its node id: where its function is, or else the first test file."""
    frames = [(match[1] or match[3], match[2] or match[4]) for match in _FRAME.finditer(traceback)]
    function = function_of(title)
    own = (path for path, name in frames if name == function)
    likely = (path for path, _ in frames if _TEST_FILE.search(path[-300:]))
    path = next(own, None) or next(likely, None)
    return relative(path, root) if path else None


def running_test(dump: str, root: str) -> str | None:
    """The test in a stack dump. Its class and parameters are not shown there."""
    for match in _FRAME.finditer(dump):
        path, function = match[3], match[4]
        if path and function.startswith("test") and _TEST_FILE.search(path[-300:]):
            return f"{relative(path, root)}::{function}"
    return None


def relative(path: str, root: str) -> str:
    path = path.replace("\\", "/")
    return path.removeprefix(root.replace("\\", "/").rstrip("/") + "/") if root else path
