"""Makes a test's id from the path that Gradle prints, so that it agrees with Gradle's JUnit XML."""

from collectors.lazy_pattern import LazyPattern
from collectors.runners.junit.names import join_name

_CLASS = LazyPattern(r"(?:[\w$]++\.)*+[A-Z][\w$]*+")
_QUALIFIED_METHOD = LazyPattern(r"([a-z_][\w$]*+\.(?:[\w$]++\.)*[A-Z][\w$]*+)\.([\w$]++(?:[(\[ ].*)?)")
_NO_PART_OF_A_NAME = ("Gradle Test Run", "Gradle Test Executor ", "JUnit Jupiter", "JUnit Vintage")


def starts_with_a_class(path: str) -> bool:
    return _CLASS.fullmatch(path.partition(" > ")[0]) is not None


def name_of(path: str) -> str | None:
    """`a.Outer > Inner > sum(int) > [1] 4` is `a::Outer$Inner::[1] 4`. Gives None for the path of a whole class."""
    parts = _from_the_class_on(path.split(" > "))
    if not parts:
        return None
    if qualified := _QUALIFIED_METHOD.fullmatch(parts[-1]):  # a test whose parent is not its class
        return join_name(qualified[1], qualified[2])
    holder, *rest = parts
    if not rest:
        return None
    while len(rest) > 1 and _CLASS.fullmatch(rest[0]):
        holder += "$" + rest.pop(0)
    # The XML leaves out the method or the set of parameters that a case belongs to.
    while len(rest) > 1 and rest[0].endswith((")", "]")):
        del rest[0]
    test = " > ".join(rest)  # a display name may hold the separator
    if _CLASS.fullmatch(holder):
        return join_name(holder, test)
    return f"{holder}::{test}"


def _from_the_class_on(parts: list[str]) -> list[str]:
    """Leaves out the run, the process, the engine and any suites. Below a suite, a class has its package."""
    start = 0
    for index, part in enumerate(parts):
        if part.startswith(_NO_PART_OF_A_NAME):
            start = index + 1
        elif "." in part and index < len(parts) - 1 and _CLASS.fullmatch(part):
            start = index
    return parts[start:]
