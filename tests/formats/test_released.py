"""What a release stored opens, whole, in this one."""

import gzip
import json
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from bot.history import schema
from bot.history.store import open_history
from bot.history.transfer import export_history, import_history
from bot.policy import ledger
from bot.policy.markers import read_marked
from bot.quarantine.entries import parse_list
from bot.settings.load import Settings
from bot.support.strict_json import plain
from bot.verdicts.assessment import Assessment
from bot.verdicts.model import cause_key
from bot.verdicts.views.json_views import occurrence_document
from collectors.errors import UserError
from collectors.reading import read_text
from collectors.records import Selection
from tests.support.released import RELEASED, restore_database, restore_repository
from tests.support.timeline import NOISE, OTHER, TEST, failed

pytestmark = pytest.mark.slow


SHOWN = json.loads((RELEASED / "shown.json").read_text())


def assert_whole(history):
    assessment = Assessment(history.snapshot(), Settings())
    assert len(assessment.jobs) == 13
    for test, shown in SHOWN.items():
        failures = [one for verdict in assessment.verdicts_of(test) for one in (*verdict.sightings, *verdict.excused)]
        assert sorted(plain(list(map(occurrence_document, failures))), key=str) == sorted(shown["failed_in"], key=str)
        excerpts = history.excerpts(one.failure_id for one in failures)
        kept = {(cause_key(one), excerpts[one.failure_id]) for one in failures}
        assert {(cause["key"], cause["excerpt"]) for cause in shown["causes"]} <= kept
    assert history.note("repository", "name") == "acme/shop"
    with history.database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []


def test_its_database_is_migrated(where):
    restore_database(where)
    with open_history(where) as history:
        assert_whole(history)
        history.remove(history.find_jobs("dots"))  # the new tables still follow a deletion
        assert len(history.snapshot().jobs) == 12


def test_its_export_is_imported_and_can_be_exported_again(where, tmp_path):
    with open_history(where) as history:
        assert import_history(history.database, RELEASED / "history.jsonl.gz") == 13
        assert_whole(history)
        export_history(history.database, tmp_path / "new.gz")
    with open_history(tmp_path / "second.db") as second:
        import_history(second.database, tmp_path / "new.gz")
        assert_whole(second)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [(b'["end"', b'["stop"', "damaged"), (b'"0001"', b'"9000"', "newer"), (b'"excerpt"', b'"other"', "NULL|null")],
)
def test_its_export_imports_nothing_once_damaged(where, tmp_path, old, new, words):
    text = gzip.decompress((RELEASED / "history.jsonl.gz").read_bytes())
    (tmp_path / "bad.gz").write_bytes(gzip.compress(text.replace(old, new)))
    with open_history(where) as history:
        with pytest.raises(UserError, match=words):
            import_history(history.database, tmp_path / "bad.gz")
        assert history.snapshot().jobs == ()
        assert import_history(history.database, RELEASED / "history.jsonl.gz") == 13


def test_a_log_that_it_stored_gains_what_was_not_kept_and_counts_once(where):
    restore_database(where)
    with open_history(where) as history:
        (job,) = history.find_jobs("dots")
        assert history.add(job, [read_text((RELEASED / "dots.log").read_text())]) == 0
        snapshot = history.snapshot()
    (file,) = next(stored.files for stored in snapshot.jobs if stored.job == job)
    assert (file.selection, json.loads(file.environment)["ROCm"]) == (Selection("", 3, 2), "4.2.0")
    assert [snapshot.paths[path] for path in file.covered] == ["tests/test_dots.py"]
    assert Assessment(snapshot, Settings()).verdict("tests/test_dots.py::test_dot", "cuda").failures == 1


def test_its_quarantine_list_excuses_the_same_failure():
    (entry,) = parse_list((RELEASED / "quarantine.toml").read_text())
    assert (entry.test, entry.platform, entry.issue) == (TEST, "rocm", "#6")
    assert entry.excuses(NOISE) and not entry.excuses(replace(NOISE, max_abs=0.1))


def test_its_ledger_loses_nothing():
    old = json.loads((RELEASED / "ledger.json").read_text())
    new = json.loads(ledger.to_text(ledger.from_text(json.dumps(old).encode())))
    assert new.pop("version") == ledger.VERSION
    assert [record.pop("causes", ["digest"]) for record in new["issues"].values()] == [[key] for key in old["issues"]]
    assert new | {"version": 1} == old


def test_its_markers_are_read_as_its_own_unedited_words():
    said = json.loads((RELEASED / "github.json").read_text())
    bodies = [one["body"] for one in (*said["threads"], *said["comments"]) if one["user"]["login"] == "warden"]
    marked = list(map(read_marked, bodies))
    assert {one.marker.kind for one in marked} == {"issue", "quarantine", "comment", "reply", "digest"}
    assert not any(one.edited for one in marked)


@pytest.mark.parametrize("with_ledger", [True, False])
def test_its_issues_are_carried_on_and_never_doubled(world, github, with_ledger):
    restore_repository(world, with_ledger)
    world.policy(issues_per_day=20, quarantine_prs=False, digest=False, commands=False)
    assert world.act().count("open_issue") == 1
    issues = {one["number"]: (one["state"], one["title"]) for one in github.ours("issue")}
    assert issues == {
        3: ("open", "Broken test: test_rfft on rocm: not equal to tolerance"),
        4: ("open", "Broken test: test_load (2 cases) on rocm: KeyError: 'price'"),
        5: ("closed", "Broken test: tests/test_io.py::test_load[json] on rocm"),
        6: ("open", "Flaky test: test_matmul on rocm: not equal to tolerance"),
        7: ("closed", "Flaky test: tests/test_net.py::test_declined on rocm"),
        10: ("open", "Broken test: test_zoom on rocm: not equal to tolerance"),
    }
    assert "test_zoom" not in github.threads[3]["body"]
    assert "**Continued in #4.**" in github.threads[5]["body"]
    assert (len(github.said(1)), len(github.said(2))) == (1, 2)  # no comment or reply is made a second time

    declined = "tests/test_net.py::test_declined"
    for _ in range(3):
        again = failed(declined, replace(NOISE, file="tests/test_net.py", function="test_declined"), passes=1)
        world.add(again, passed=[OTHER, "tests/test_fft.py::test_rfft"])
    assert [verb for verb in world.act() if not verb.startswith("update")] == ["close_issue"]
    assert github.threads[3]["state"] == "closed"


def test_several_of_its_issues_that_were_declined_together_decline_their_incident(world, github):
    restore_repository(world)
    world.policy(issues_per_day=20, quarantine_prs=False, digest=False, commands=False)
    for number in (3, 4, 5):
        github.close(number, "not_planned")
    assert "open_issue" not in world.act()
