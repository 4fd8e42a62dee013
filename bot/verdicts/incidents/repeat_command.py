"""The command that repeats an incident's failure."""

import shlex

from bot.verdicts.identity.accidents import changes_each_run
from bot.verdicts.identity.functions import function_of
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import Occurrence, State
from collectors.masking.text import is_masked
from collectors.test_ids import function_name, has_path, is_native

RUNS_FOR_A_FLAKE = 1000


def failure_to_repeat(incident: Incident) -> Occurrence:
    """Return the incident's example, or the newest like failure for which a trial has found a seed."""
    example = incident.example
    assert example
    failures = [failure for verdict in incident.verdicts for failure in verdict.sightings]
    with_seeds = [failure for failure in failures if failure.seeds and failure.fingerprint == example.fingerprint]
    return max(with_seeds, key=lambda failure: failure.job.time, default=example)


def command_to_repeat(incident: Incident) -> str:
    failure = failure_to_repeat(incident)
    test = failure.test
    if changes_each_run(test) or is_masked(test):
        test = function_of(test)  # no runner knows the case by that id
    if failure.seeds:
        options = ["-n", "1", "--seed", str(failure.seeds[0])]
    elif incident.state is State.BROKEN:
        options = ["-n", "1"]
    else:
        options = ["-n", str(RUNS_FOR_A_FLAKE)]
    if not _is_python(test, failure.signature.file):
        options += ["--command", "TEST_PROGRAM"]
    return f"flakewarden stress {_quoted(test)} {shlex.join(options)}"


def _is_python(test: str, failed_in: str | None) -> bool:
    """Guess from its id, and from the file in which it failed, whether a test is written in Python."""
    if has_path(test):
        return True
    if is_native(test):
        return False
    if failed_in:
        return failed_in.endswith(".py")
    return function_name(test).startswith("test")


def _quoted(test: str) -> str:
    """Quote an id for a shell. Parameters are often full of apostrophes, which `shlex` makes unreadable."""
    needs_no_escape = test.isprintable() and set(test).isdisjoint('"$`\\!')
    if "'" in test and needs_no_escape:
        return f'"{test}"'
    return shlex.quote(test)
