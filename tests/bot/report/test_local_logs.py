"""Links to the logs that lie in the project's folder."""

import hashlib

from bot.report.local_logs import find_local_logs
from bot.settings.load import Settings
from bot.verdicts.assessment import Assessment
from collectors.records import Job, ParsedFile
from tests.support.sample_history import MONDAY


def test_only_a_trusted_plain_log_that_is_still_the_same_is_linked_and_only_from_inside(history, tmp_path):
    root = tmp_path / "project"
    root.mkdir()
    for name in ("a #1.log", "changed.log", "gone.log", "fork.log", "page.html", "../outside.log"):
        (root / name).write_text(name)
        file = ParsedFile(passed=("a.py::test",), name=name, digest=hashlib.sha256(name.encode()).hexdigest())
        history.add(Job(name, MONDAY, fork=name == "fork.log"), [file])
    (root / "changed.log").write_text("the next job's")
    (root / "gone.log").unlink()
    assessment = Assessment(history.snapshot(), Settings())
    assert list(find_local_logs(assessment, history, root, root / "out" / "site").values()) == ["../../a%20%231.log"]
    assert find_local_logs(assessment, history, root, tmp_path / "site") == {}
