"""A test's name from the `classname`, `name` and `file` of its JUnit element."""

import re
from functools import lru_cache

from collectors.lazy_pattern import LazyPattern

_PLAIN = LazyPattern(r"[\w.$-]*")
_QUALIFIED = LazyPattern(r"(?:\w+\.)+[A-Z]\w*\.\w+(?=\(|$)")
# Stricter than `test_ids.is_test_file`: a helper such as `test_utils.py` is not the file of the tests that it wraps.
_TEST_FILE = LazyPattern(r"(?:^|/)(?:test_(?!utils?\.py)[^/]*|[^/]*_tests?|tests?)\.py$")


def join_name(classname: str, name: str) -> str:
    """`tests.test_a.TestB` and `test_c[1.5]` give `tests.test_a::TestB::test_c[1.5]`."""
    return full_name(classname, name, "")


def full_name(classname: str, name: str, file: str) -> str:
    """Joins the three attributes. The name starts with `file` only if that agrees with `classname`."""
    if not classname:
        # xUnit.net puts the whole dotted name in `name`.
        classname, name = _split_off_class(name, _QUALIFIED.match(name))
    elif classname == name:
        # CTest repeats `Suite.Test` in both.
        classname, name = _split_off_class(name, re.match(r"[\w/]+\.[\w/]+$", name))
    return start_of_name(classname, file) + name


def _split_off_class(name: str, dotted: re.Match[str] | None) -> tuple[str, str]:
    """Splits a name at the last dot of its dotted start, if it has such a start."""
    if dotted is None:
        return "", name
    classname = dotted[0].rpartition(".")[0]
    return classname, name.removeprefix(f"{classname}.")


@lru_cache(maxsize=4096)
def start_of_name(classname: str, file: str = "") -> str:
    """What stands before the `name` of each case of that class."""
    module, classes = _module_and_classes(classname)
    path = file.replace("\\", "/").removeprefix("./")
    # `file` is where the function was defined, which for an inherited or wrapped test is some other file.
    if path.endswith(".py"):
        dotted_path = path.removesuffix(".py").replace("/", ".")
        if f"{classname}.".startswith(f"{dotted_path}."):
            module = path
            classes = _dotted_parts(classname[len(dotted_path) + 1 :])
        elif _is_file_of(module, path, dotted_path):
            module = path
    return "".join(f"{part}::" for part in (module, *classes) if part)


def _is_file_of(module: str, path: str, dotted_path: str) -> bool:
    if module:
        return f".{dotted_path}".endswith(f".{module}")
    return _TEST_FILE.search(path) is not None


def _module_and_classes(classname: str) -> tuple[str, list[str]]:
    """Splits a `classname`. The classes are its last parts that start with a capital."""
    parts = _dotted_parts(classname)
    first_class = len(parts)
    while first_class and parts[first_class - 1].lstrip("_")[:1].isupper():
        first_class -= 1
    module = ".".join(parts[:first_class])
    if module == "__main__":
        module = ""
    return module, parts[first_class:]


def _dotted_parts(classname: str) -> list[str]:
    """Splits a name at its dots, but not at those inside a class's parameters."""
    plain = _PLAIN.match(classname)
    end = plain.end() if plain else 0
    parts = classname[:end].split(".")
    parts[-1] += classname[end:]
    return parts
