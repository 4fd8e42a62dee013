"""The function that a test is a case of. Parameters can stand after its name, or in the name of its class."""

import re
from functools import lru_cache

_IN_CLASS = re.compile(r"(_param_\d+(?:_\{.*\})?)(?=::\w+(?:\[|$))", re.DOTALL)  # as Chainer's `parameterize` has them
_AFTER_NAME = re.compile(r"(?:\[|(?<=\w)[({]| \().*", re.DOTALL)  # pytest's, JUnit's and absl's
_GOOGLETEST = re.compile(r"(?:(\w+)/)?([A-Za-z_]\w*)(/\w+)?::(\w+)(/\w+)?")  # Prefix/Suite/type::Name/value


@lru_cache(maxsize=65536)
def split_case(test: str) -> tuple[str, str]:
    """Return the function's id, and the case's parameters, which are the same wherever they stood."""
    # Each plain search for a text spares most ids a pattern.
    googletest = _GOOGLETEST.fullmatch(test) if "/" in test else None
    if googletest:
        prefix, suite, of_type, name, of_value = googletest.groups("")
        if prefix or of_type:
            return f"{suite}::{name}", prefix + of_type + of_value

    class_parameters = ""
    in_class = _IN_CLASS.search(test) if "_param_" in test else None
    if in_class and "[" not in test[: in_class.start()]:
        class_parameters = in_class[1]
        test = test[: in_class.start()] + test[in_class.end() :]

    after_name = _AFTER_NAME.search(test, test.find("::") + 1)  # a path may hold brackets too
    if not after_name:
        return test, class_parameters
    own_parameters = after_name[0].removeprefix("[").removesuffix("]")
    return test[: after_name.start()], class_parameters + own_parameters


def function_of(test: str) -> str:
    """Return the id of the function that the test is a case of."""
    return split_case(test)[0]


def name_of(test: str) -> str:
    """Return the function's own name, without its file and class."""
    return function_of(test).rpartition("::")[2]
