"""A test's name from the `classname`, `name` and `file` of its JUnit element."""

import re
from functools import lru_cache

_PLAIN = re.compile(r"[\w.$-]*")
_QUALIFIED = re.compile(r"(?:\w+\.)+[A-Z]\w*\.\w+(?=\(|$)")
_TEST_FILE = re.compile(r"(?:^|/)(?:test_(?!utils?\.py)[^/]*|[^/]*_tests?|tests?)\.py$")


def join_name(classname: str, name: str) -> str:
    """`tests.test_a.TestB` and `test_c[1.5]` give `tests.test_a::TestB::test_c[1.5]`."""
    return full_name(classname, name, "")


def full_name(classname: str, name: str, file: str) -> str:
    if classname == name or not classname:
        # CTest repeats `Suite.Test` in both, and xUnit.net puts the whole dotted name in one.
        found = re.match(r"[\w/]+\.[\w/]+$", name) if classname else _QUALIFIED.match(name)
        classname = found[0].rpartition(".")[0] if found else ""
        name = name[len(classname) + 1 :] if found else name
    return _prefix(classname, file) + name


@lru_cache(maxsize=4096)
def _prefix(classname: str, file: str) -> str:
    module, classes = _split(classname)
    path = file.replace("\\", "/").removeprefix("./")
    if path.endswith(".py"):
        dotted = path.removesuffix(".py").replace("/", ".")
        # `file` is where the function was defined, which for an inherited or wrapped test is some other file.
        if f"{classname}.".startswith(f"{dotted}."):
            module, classes = path, _split(classname[len(dotted) + 1 :], in_module=True)[1]
        elif f".{dotted}".endswith(f".{module}") if module else _TEST_FILE.search(path):
            module = path
    return "".join(f"{part}::" for part in (module, *classes) if part)


def _split(classname: str, in_module: bool = False) -> tuple[str, list[str]]:
    """The classes are the last parts that start with a capital. Dots inside a class's parameters part nothing."""
    plain = _PLAIN.match(classname)
    end = plain.end() if plain else 0
    parts = classname[:end].split(".")
    parts[-1] += classname[end:]
    first = len(parts)
    while first and (in_module or parts[first - 1].lstrip("_")[:1].isupper()):
        first -= 1
    module = ".".join(parts[:first])
    return "" if module == "__main__" else module, parts[first:]
