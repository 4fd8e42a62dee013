"""Who owns a file, by GitHub's rules: the last pattern that matches wins."""

from fnmatch import fnmatchcase
from re import findall, sub

CODEOWNERS_PATHS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")


def owners_of(path: str, codeowners: str) -> list[str]:
    for line in reversed(codeowners.splitlines()):
        words = findall(r"(?:\\.|\S)+", sub(r"(?:^|\s)#.*", "", line))
        if words and _matches(words[0].replace("\\", ""), path.split("/")):
            return words[1:]
    return []


def _matches(pattern: str, path: list[str]) -> bool:
    steps = pattern.replace("[", "[[]").strip("/").split("/")  # GitHub has no character ranges
    if "/" not in pattern.rstrip("/"):
        steps.insert(0, "**")
    depths = {0}  # how much of the path the steps so far can have matched
    for step in steps:
        if step == "**":
            depths = set(range(min(depths), len(path) + 1)) if depths else set()
        else:
            depths = {depth + 1 for depth in depths if depth < len(path) and fnmatchcase(path[depth], step)}
    if pattern.endswith("/"):
        return any(depth < len(path) for depth in depths)
    return len(path) in depths if pattern.endswith("/*") else bool(depths)
