"""The syntax of TeamCity's service messages, and the names of the tests in them."""

import re

from collectors.lazy_pattern import LazyPattern
from collectors.runners.core.reader import MAX_NAME_LENGTH
from collectors.runners.junit.names import join_name

Attributes = dict[str, str]

# The last value has no closing quote if the line was cut.
_ATTRIBUTE = LazyPattern(r" ++(\w{1,60}+) *+= *+'((?:[^'|]++|\|.)*+)'?")
_ESCAPE = LazyPattern(r"\|(0x[0-9a-fA-F]{4}|.)")
_ESCAPED = {"n": "\n", "r": "", "x": "\n", "l": "\n", "p": "\n"}  # the last three are Unicode's line ends
_DOTTED = LazyPattern(r"((?:[\w$-]++\.)++)(\w++(?:[(\[].*| \(.*\))?)", re.S)


def attributes_of(text: str) -> Attributes:
    """Reads what follows a message's type: ` name='it|'s' flowId='1']`."""
    attributes = {}
    position = 0
    while found := _ATTRIBUTE.match(text, position):
        attributes[found[1]] = _ESCAPE.sub(_unescaped, found[2])
        position = found.end()
    return attributes


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if len(code) == 1:
        return _ESCAPED.get(code, code)
    return chr(int(code, 16)).encode(errors="replace").decode()  # no database stores half of a surrogate pair


def is_from_python(attributes: Attributes) -> bool:
    """Whether the `teamcity-messages` package printed this. It gives each test a flow of the test's own name."""
    return "name" in attributes and attributes["name"] == attributes.get("flowId")


def name_of(attributes: Attributes, suites: list[str]) -> str:
    """`a.B.test_c` is `a::B::test_c`. A name with no dotted start stands under its suites."""
    name = attributes["name"][:MAX_NAME_LENGTH].replace("\n", " ").replace("\0", "")
    dotted = _DOTTED.fullmatch(name)
    if dotted is None:
        return "::".join([*suites, name])[-MAX_NAME_LENGTH:]
    holder, test = dotted[1].removesuffix("."), dotted[2]
    if is_from_python(attributes):
        function, bracket, parameters = test.partition("(")
        if function.endswith(" "):  # unittest's docstring follows
            test = function.rstrip()
        elif bracket and "metainfo" in attributes:  # pytest's parameters, which it put in round brackets
            test = f"{function}[{parameters.removesuffix(')')}]"
    return join_name(holder, test)
