"""Tries every removal of a skip in a tree, and a sample of additions, and has other tools judge the results.

    python benchmarks/skip_edits.py FOLDER [--additions N] [--together]

Each edit is made alone, or with --together one for each file and platform. The edited file must compile, and Ruff must
find no undefined name in it that it did not find before. A search by words then looks for skips that are not listed.
The tree is never changed. The exit status is 1 if an edit broke a file.
"""

import argparse
import ast
import gc
import io
import json
import random
import re
import subprocess
import sys
import tempfile
import tokenize
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from bot.settings.load import load_settings
from bot.skips.edit.addition import Narrowing, add_skip
from bot.skips.edit.removal import Remover
from bot.skips.listing import list_project
from bot.skips.model import SkipListing
from bot.skips.project import SkipProject
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.text import read_source

RUFF = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--ignore-noqa", "--output-format=json"]
UNDEFINED = "F821,F822,F823,F405"  # F405 is a name that only a star import could explain
SKIP_WORD = re.compile(
    r"skipTest|SkipTest|skip_?[iI]f\w*|skipUnless|skip_on_\w+|expectedFailure\w*|xfail\w*|importorskip"
)

Edit = tuple[str, str, str | None]  # what was tried, the file, and its new text; None if it was refused


def undefined_names(text: str) -> Counter[str]:
    command = [*RUFF, "--exit-zero", "--select", UNDEFINED, "--stdin-filename", "edited.py"]
    found = subprocess.run(command, input=text.encode(), capture_output=True, check=True, cwd=tempfile.gettempdir())
    return Counter(finding["message"] for finding in json.loads(found.stdout))


def removals(project: SkipProject, listing: SkipListing, together: bool) -> Iterator[Edit]:
    groups = defaultdict(list)
    for skip in listing.skips:
        if skip.editable and skip.file.endswith(".py"):
            groups[skip.file, skip.platform if together else skip.key].append(skip)
    remover = Remover(project)
    for (file, _), skips in groups.items():
        try:
            yield skips[0].place, file, remover.edits(skips, {})[file]
        except CannotEdit as error:
            yield str(error), file, None


def additions(project: SkipProject, count: int) -> Iterator[Edit]:
    """Tries a sample of additions. Half are decorators, and half go into the test's body."""
    chance = random.Random(0)
    files = [file for file in project.files if re.search(r"(/test_\w+|_test)\.py$", f"/{file}")]
    if not files:
        return
    for _ in range(count):
        file = chance.choice(files)
        tests = tests_in(project.root / file)
        if not tests:
            continue
        test = f"{file}::{chance.choice(tests)}"
        when = chance.choice([None, "len('a') == 1"])
        platform = chance.choice(["windows", "arm", "rocm"])
        try:
            edits = add_skip(project.root, test, platform, "fails", project.settings, Narrowing(when))
        except CannotEdit as error:
            yield str(error), file, None
        else:
            yield from ((test, file, text) for text in edits.values())


def tests_in(path: Path) -> list[str]:
    try:
        body = ast.parse(path.read_bytes()).body
    except SyntaxError:
        return []
    tests = test_names(body)
    for node in body:
        if isinstance(node, ast.ClassDef):
            tests += [f"{node.name}::{name}" for name in test_names(node.body)]
    return tests


def test_names(block: list[ast.stmt]) -> list[str]:
    return [node.name for node in block if isinstance(node, ast.FunctionDef) and node.name.startswith("test")]


def judge(kind: str, root: Path, edits: Iterator[Edit]) -> int:
    """Prints each edit that was refused or broke its file, and gives the number of the latter."""
    before: dict[str, Counter[str]] = {}
    made = refused = broken = 0
    for what, file, text in edits:
        if text is None:
            refused += 1
            print(f"refused: {what}")
            continue
        made += 1
        if file not in before:
            before[file] = undefined_names(read_source(root / file).text)
        try:
            compile(text, file, "exec", dont_inherit=True)
            faults = list(undefined_names(text) - before[file])
        except SyntaxError as error:
            faults = [error.msg]
        if faults:
            broken += 1
            print(f"BROKEN: {what}: {faults}")
    print(f"{kind}: {made:,} made, {refused:,} refused, {broken:,} broke their file", flush=True)
    return broken


def skip_lines(text: str) -> Iterator[int]:
    """Finds the lines whose code has a word of skipping, other than as the name of something being defined."""
    tokens = [token for token in tokenize.generate_tokens(io.StringIO(text).readline) if token.string.strip()]
    words = ["", "", *(token.string for token in tokens), ""]
    for index, token in enumerate(tokens):
        owner, previous, word, following = words[index : index + 4]
        is_skip = SKIP_WORD.fullmatch(word) or (word == "skip" and owner in ("pytest", "mark", "unittest"))
        if is_skip and previous not in ("def", "class", "except") and following != "=":
            yield token.start[0]


def unlisted(project: SkipProject, listing: SkipListing) -> None:
    """Prints the lines with a word of skipping that lie neither in a listed skip, nor in the `if` that one begins."""
    by_file = defaultdict(list)
    for skip in listing.skips:
        by_file[skip.file].append(skip)
    unread = {problem.file for problem in listing.unread}
    found = missed = 0
    for file in project.modules.files:
        if file in unread:
            continue
        source = read_source(project.root / file)
        lines = set(skip_lines(source.text))
        if not lines:
            continue
        starts = {skip.line for skip in by_file[file]}
        spans = [(skip.line, skip.end_line) for skip in by_file[file]]
        for node in ast.walk(ast.parse(source.text)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                lines -= set(range(node.lineno, node.end_lineno + 1))
            elif isinstance(node, ast.If) and node.lineno in starts:
                spans.append((node.lineno, node.end_lineno))
        found += len(lines)
        for line in sorted(lines):
            if not any(first <= line <= last for first, last in spans):
                missed += 1
                print(f"not listed: {file}:{line}: {source.lines[line - 1].strip()[:100]}")
    print(f"search by words: {found:,} lines, of which {missed:,} are in no listed skip", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--additions", type=int, default=200)
    parser.add_argument("--together", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    gc.set_threshold(200_000)  # syntax trees would keep the collector busy for most of the time
    root = options.folder.resolve()
    project = SkipProject(root, load_settings(root))
    listing = list_project(project)
    by_hand = sum(not skip.editable for skip in listing.skips)
    print(f"{len(listing.skips):,} skips, {by_hand:,} of them by hand; {len(listing.unread):,} files unread")
    unlisted(project, listing)
    broken = judge("removals", root, removals(project, listing, options.together))
    broken += judge("additions", root, additions(project, options.additions))
    sys.exit(1 if broken else 0)


if __name__ == "__main__":
    main()
