"""Logs that an older release stored are downloaded once more, for what it did not keep."""

import pytest

from bot.history import schema
from tests.support.logs import junit_xml, pytest_log

RED = "ROCm : 4.2.0\n" + pytest_log(passed=["test_b"], failed=["test_a"])


def as_an_older_release_stored_it(history):
    with history.database.writing() as connection:
        connection.execute(schema.file.update().values(reading=1, environment_id=None))


def environments(history):
    return [
        file.environment for stored in history.snapshot().jobs for file in stored.files if file.name != "junit/a.xml"
    ]


@pytest.mark.parametrize("service", ["github", "jenkins"])
def test_it_adds_the_environment_and_counts_nothing_twice(request, collector, service):
    server = request.getfixturevalue(service)
    if service == "github":
        server.add_artifact(server.add_run({"test": RED}), "junit", {"a.xml": junit_xml(["test_c"])})
    else:
        server.add_build("shop", RED)
    sources = [server.link("shop")] if service == "jenkins" else []
    collector(*sources)
    before = collector.verdicts, collector.files
    as_an_older_release_stored_it(collector.history)

    assert collector(*sources).jobs == 0
    assert environments(collector.history) == ['{"ROCm": "4.2.0"}']
    assert (collector.verdicts, collector.files, collector.gaps) == (*before, {})
    asked = len(server.requests)
    collector(*sources)
    assert not any(
        word in asked_for.path for asked_for in server.requests[asked:] for word in ("logs", "consoleText", "zip")
    )


@pytest.mark.parametrize("log", [410, RED + "One more line\n"])
def test_a_log_that_has_expired_or_changed_since_leaves_the_job_as_it_was(github, collector, log):
    run = github.add_run({"test": RED})
    collector()
    as_an_older_release_stored_it(collector.history)
    before = collector.history.snapshot()
    run.attempts[0][0].log = log
    collector()
    assert collector.history.snapshot() == before
