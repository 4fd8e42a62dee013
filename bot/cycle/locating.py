"""Guesses which file of the repository holds a test, from its id and from the path that a failure printed."""

from pathlib import PurePosixPath

from collectors.test_ids import file_of, file_parts, has_path

MAX_PRINTED_STEPS = 6  # from the end of a printed path


def possible_files(test: str, hint: str | None) -> list[str]:
    """Gives paths to try, the likeliest first. An id may start from a subfolder, and a hint may be a CI machine's."""
    hint_tails = _tails_of(hint or "")
    if hint and not hint.endswith(".py") and not has_path(test):
        return hint_tails  # it is no Python test, so its id names no file

    steps = file_parts(test)
    named = ["/".join(steps) + ".py"]
    if not has_path(test):  # a dotted name may end in a class
        named.append("/".join(steps[:-1]) + ".py")
    printed = [tail for tail in hint_tails if any(f"/{tail}".endswith(f"/{name}") for name in named)]
    in_usual_folders = [f"{folder}/{name}" for folder in ("test", "tests") for name in named]
    return list(dict.fromkeys([*named, *printed, *in_usual_folders]))


def _tails_of(path: str) -> list[str]:
    """`/ci/a/b.py` gives `ci/a/b.py`, `a/b.py` and `b.py`."""
    steps = PurePosixPath(path.replace("\\", "/").lstrip("/")).parts[-MAX_PRINTED_STEPS:]
    return ["/".join(steps[start:]) for start in range(len(steps))]


def id_within(path: str, test: str) -> str:
    """Spells a test's id as the skip editors take it: with the path of its file first."""
    holder = file_of(test)
    rest = test.removeprefix(holder).removeprefix("::")
    if has_path(test):
        return f"{path}::{rest}"
    if not path.endswith(".py"):
        return f"{path}::{test}"
    # In a dotted name, what follows the module is classes.
    module = PurePosixPath(path).stem
    steps = holder.split(".")
    classes = steps[steps.index(module) + 1 :] if module in steps else []
    return "::".join([path, *classes, rest])
