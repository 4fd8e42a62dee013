"""The commands that repeat a failure, and that say whether it is cured."""

import shlex
from collections.abc import Sequence

from bot.verdicts.identity.accidents import changes_each_run
from bot.verdicts.identity.functions import function_of
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import Occurrence, State
from collectors.masking.text import is_masked
from collectors.test_ids import function_name, has_path, is_native

RUNS_FOR_A_FLAKE = 1000
PROGRAM = "TEST_PROGRAM"  # stands for the command of a test that is not written in Python


def failure_to_repeat(incident: Incident) -> Occurrence:
    """Return the incident's example, or the newest like failure for which a trial has found a seed."""
    example = incident.example
    assert example
    failures = [failure for verdict in incident.verdicts for failure in verdict.sightings]
    with_seeds = [failure for failure in failures if failure.seeds and failure.fingerprint == example.fingerprint]
    return max(with_seeds, key=lambda failure: failure.job.time, default=example)


def command_to_repeat(incident: Incident) -> str:
    return command_to_repeat_failure(failure_to_repeat(incident), incident.state)


def command_to_repeat_failure(failure: Occurrence, state: State) -> str:
    if failure.seeds:
        options = ["-n", "1", "--seed", str(failure.seeds[0])]
    elif state is State.BROKEN:
        options = ["-n", "1"]
    else:
        options = ["-n", str(RUNS_FOR_A_FLAKE)]
    return _command("stress", [failure.test], failure.signature.file, options)


def command_to_replay(test: str, failed_in: str | None, seed: int, *, after: Sequence[str], offset_seeds: bool) -> str:
    """Return the command that repeats one run, in which the tests in `after` come first."""
    options = ["-n", "1", "--seed", str(seed)]
    if after:
        options.append("--in-order")
    if offset_seeds:
        options.append("--offset-seeds")
    return _command("stress", [*after, test], failed_in, options)


def command_to_verify(
    test: str, failed_in: str | None, base: str, *, seed: int | None, after: Sequence[str], offset_seeds: bool
) -> str:
    options = ["--base", base]
    if seed is not None:
        options += ["--seed", str(seed)]
    for polluter in after:
        options += ["--after", _runnable(polluter)]
    if offset_seeds:
        options.append("--offset-seeds")
    return _command("verify", [test], failed_in, options)


def _command(verb: str, tests: Sequence[str], failed_in: str | None, options: list[str]) -> str:
    """The last of the tests is the one that failed."""
    names = [_runnable(test) for test in tests]
    if not is_python(names[-1], failed_in):
        options = [*options, "--command", PROGRAM]
    arguments = [*names, *options]
    if any(name.startswith("-") for name in names):
        arguments = [*options, "--", *names]  # or a log could name a test that is taken for an option
    return " ".join(map(_quoted, ["flakewarden", verb, *arguments]))


def _runnable(test: str) -> str:
    if changes_each_run(test) or is_masked(test):
        return function_of(test)  # no runner knows the case by that id
    return test


def is_python(test: str, failed_in: str | None) -> bool:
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
