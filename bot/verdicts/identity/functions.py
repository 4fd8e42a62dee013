"""The function that a test is a case of. Parameters can stand after its name, or in the name of its class."""

import re
from functools import lru_cache

_IN_CLASS = re.compile(r"(_param_\d+(?:_\{.*\})?)(?=::\w+(?:\[|$))", re.DOTALL)  # as Chainer's `parameterize` has them
_AFTER_NAME = re.compile(r"(?:\[|(?<=\w)[({]| \().*", re.DOTALL)  # pytest's, JUnit's and absl's
_GOOGLETEST = re.compile(r"(?:(\w+)/)?([A-Za-z_]\w*)(/\w+)?::(\w+)(/\w+)?")  # Prefix/Suite/type::Name/value


@lru_cache(maxsize=65536)
def split_case(test: str) -> tuple[str, str]:
    """The function's id, and the case's parameters, which are the same wherever they stood."""
    if "/" in test and (typed := _GOOGLETEST.fullmatch(test)) and (typed[1] or typed[3]):
        prefix, suite, of_type, name, of_value = typed.groups("")
        return f"{suite}::{name}", prefix + of_type + of_value
    in_class = ""
    if "_param_" in test and (found := _IN_CLASS.search(test)) and "[" not in test[: found.start()]:
        in_class, test = found[1], test[: found.start()] + test[found.end() :]
    after = _AFTER_NAME.search(test, test.find("::") + 1)
    if not after:
        return test, in_class
    return test[: after.start()], in_class + after[0].removeprefix("[").removesuffix("]")


def function_of(test: str) -> str:
    return split_case(test)[0]


def name_of(test: str) -> str:
    """The function's own name, without its file and class."""
    return function_of(test).rpartition("::")[2]
