"""The command that repeats an incident's failure."""

import shlex

from bot.verdicts.identity.accidents import changes_each_run
from bot.verdicts.identity.functions import function_of
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import Occurrence, State
from collectors.masking.text import is_masked
from collectors.test_ids import has_path, is_native


def failure_to_repeat(incident: Incident) -> Occurrence:
    """Its example, unless a trial has found a seed for that failure."""
    example = incident.example
    assert example
    alike = (
        one for verdict in incident.verdicts for one in verdict.sightings if one.fingerprint == example.fingerprint
    )
    return max((one for one in alike if one.seeds), key=lambda one: one.job.time, default=example)


def command_to_repeat(incident: Incident) -> str:
    failure = failure_to_repeat(incident)
    test = failure.test
    if changes_each_run(test) or is_masked(test):
        test = function_of(test)
    if failure.seeds:
        options = ["-n", "1", "--seed", str(failure.seeds[0])]
    else:
        options = ["-n", "1" if incident.state is State.BROKEN else "1000"]
    fails_in_python = (failure.signature.file or "").endswith(".py")
    could_be_python = not failure.signature.file and not is_native(test) and test.rpartition("::")[2].startswith("test")
    if not (has_path(test) or (fails_in_python and not is_native(test)) or could_be_python):
        options += ["--command", "TEST_PROGRAM"]
    return f"flakewarden stress {_quoted(test)} {shlex.join(options)}"


def _quoted(test: str) -> str:
    """Parameters are often full of apostrophes, which `shlex` makes unreadable."""
    needs_no_escape = test.isprintable() and set(test).isdisjoint('"$`\\!')
    return f'"{test}"' if "'" in test and needs_no_escape else shlex.quote(test)
