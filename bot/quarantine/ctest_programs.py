"""Asks CTest how it starts its programs. Its output does not say, and one may stop at its first failure unseen."""

import json
import re
import subprocess
from collections.abc import Iterator
from itertools import pairwise

from bot.quarantine.commands import read_command, runs_several_programs, stops_at_a_failure
from bot.quarantine.watching import WatchedRun
from bot.support.environment import without_tokens

_FAILED_PROGRAM = re.compile(rb"(?m)^\s+\d+ - (.+) \(Failed\)")
_WHICH_TESTS = ("--test-dir", "--preset", "-C", "--build-config")


def objections_to_ctests_programs(run: WatchedRun) -> Iterator[str]:
    failed = {name.decode(errors="replace") for name in _FAILED_PROGRAM.findall(run.end_of_output)}
    if not failed:
        return
    for name, words, variables in _programs(run):
        if name not in failed:
            continue
        command = read_command(words)
        if command.is_several_in_a_line or runs_several_programs(command.script_of_several):
            yield f"CTest's test {name} is several commands, and may have stopped at this failure"
        elif stops_at_a_failure([*variables, *command.words]):
            yield f"CTest's test {name} is told to stop at its first failure"


def _programs(run: WatchedRun) -> Iterator[tuple[str, list[str], list[str]]]:
    """Gives each program's name, command and environment. There are none if CTest is out of reach."""
    words = run.command.words[run.command.names.index("ctest") :]
    options = [word for pair in pairwise(words) if pair[0] in _WHICH_TESTS for word in pair]
    options += [word for word in words if "=" in word and word.startswith(_WHICH_TESTS)]
    try:
        listing = subprocess.run([words[0], *options, "--show-only=json-v1"], env=without_tokens(), capture_output=True)
        tests = json.loads(listing.stdout)["tests"]
    except (OSError, ValueError, LookupError):
        return
    for test in tests:
        properties = {item["name"]: item["value"] for item in test.get("properties", ())}
        yield test["name"], test.get("command", []), properties.get("ENVIRONMENT", [])
