"""Adding, reading and removing jobs."""

import math
from dataclasses import replace
from datetime import timedelta

import pytest
import sqlalchemy as sa

from bot.history import schema, writing
from bot.history.store import open_history
from collectors.errors import UserError
from collectors.records import Failure, Job, Kind, Origin, Outcome, ParsedFile, Result, Selection, Signature
from tests.support.timeline import NOISE, START, TEST, Timeline, failed

JOB = Job("7", START, platform="rocm", name="test (1/2)", commit="a" * 40, url="https://ci.example.org/7")
REPORT = ParsedFile(passed=("a.py::test_one",), skipped=("a.py::test_two",), results=(failed(),), digest="log")


def test_a_job_comes_back_as_it_went_in(history):
    job = replace(
        JOB, pr=4, fork=True, edit="e", origin=Origin.TRIAL, seconds=1.5, time=START + timedelta(microseconds=7)
    )
    signature = replace(NOISE, max_rel=math.inf, actual=(1.0, -math.inf), details={"ratio": math.inf, "source": "x"})
    history.add(job, [replace(REPORT, results=(failed(signature=signature),), covered=("b.py",))])
    snapshot = history.snapshot()
    (stored,) = snapshot.jobs
    (file,) = stored.files
    (failure,) = file.results[0].failures
    assert stored.job == job
    assert [snapshot.spellings[number] for number in (*file.passed, *file.skipped)] == [
        "a.py::test_one",
        "a.py::test_two",
    ]
    assert [snapshot.paths[number] for number in file.covered] == ["b.py"]
    assert failure.signature == signature
    assert history.excerpts([failure.id]) == {failure.id: "E  the excerpt"}


@pytest.mark.slow
def test_adding_a_job_again_changes_nothing(history):
    assert history.add(JOB, [REPORT, REPORT]) == 1
    before = history.snapshot(), history.version()
    assert history.add(replace(JOB, commit="b" * 40), [REPORT]) == 0
    assert (history.snapshot(), history.version()) == before


@pytest.mark.slow
def test_a_job_that_fails_half_way_leaves_nothing_and_can_be_added_later(history, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(writing, "put_results", lambda *arguments: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            history.add(JOB, [REPORT])
    assert (history.snapshot().jobs, history.snapshot().spellings) == ((), {})
    history.add(JOB, [REPORT])
    assert TEST in history.snapshot().spellings.values()


def test_a_gap_closes_when_its_job_is_read_and_never_reopens(history):
    history.add_gap(JOB, "out of quota")
    assert history.job_states(START) == {JOB.key: "out of quota"}
    history.add(JOB, [REPORT])
    history.add_gap(JOB, "expired")
    history.drop_gap(JOB)
    assert history.job_states(START) == {JOB.key: None}


def test_a_job_once_called_a_fork_stays_one(history):
    history.add(replace(JOB, fork=True), [REPORT])
    history.add(JOB, [replace(REPORT, digest="xml")])
    assert history.snapshot().jobs[0].job.fork


def test_names_that_a_database_would_refuse_stay_apart(history):
    names = ("a::nul\0", "a::half\ud800", "a::'; DROP TABLE test; --", "a::%s?", "a::" + "é" * 9000, "a::" + "é" * 9001)
    results = (failed(signature=Signature(message="\0\ud800")),)
    history.add(
        replace(JOB, name="job\0" * 5000),
        [ParsedFile(passed=names, results=results, unnamed_passed=10**30, digest="x")],
    )
    assert len(history.snapshot().jobs[0].files[0].passed) == len(names)


def test_a_rare_nan_among_small_errors_keeps_its_own_row(history):
    noise = [Failure(replace(NOISE, max_abs=size), seed=seed) for seed, size in enumerate([1e-7, 9e-7, 2e-7])]
    result = Result(TEST, Outcome.PASSED, (*noise, Failure(Signature(Kind.NAN), seed=9)), passes=96)
    history.add(replace(JOB, origin=Origin.TRIAL), [ParsedFile(results=(result,), digest="trial")])
    (stored,) = history.snapshot().jobs[0].files[0].results
    assert stored.failed_tries == 4
    assert [(f.signature.kind, f.signature.max_abs, f.count, f.seeds) for f in stored.failures] == [
        (Kind.TOLERANCE, 9e-7, 3, (1, 0, 2)),
        (Kind.NAN, None, 1, (9,)),
    ]


@pytest.mark.slow
def test_one_database_serves_one_repository(history):
    history.claim("acme/shop")
    history.claim("Acme/Shop")
    with pytest.raises(UserError, match="history of acme/shop, not of acme/other"):
        history.claim("acme/other")
    history.rename("acme/other")
    history.claim("acme/other")


def test_notes_change_the_version_only_when_they_change(history):
    history.put_note("kind", "key", {"used": math.inf})
    version = history.version()
    history.put_note("kind", "key", {"used": math.inf})
    assert (history.notes("kind"), history.version()) == ({"key": {"used": "inf"}}, version)
    history.drop_note("kind", "key")
    assert history.note("kind", "key") is None
    assert history.version() != version


def test_pruning_counts_back_from_the_newest_job(history):
    timeline = Timeline(history).play("FF")
    timeline.play(".", time=START + timedelta(days=40))
    assert history.prune(keep_days=30) == 2
    assert timeline.verdict().runs == 1
    with history.database.reading() as connection:
        for table in (schema.failure, schema.signature, schema.excerpts):
            assert connection.scalar(sa.select(sa.func.count()).select_from(table)) == 0


def test_a_job_in_the_future_is_set_aside_and_ages_no_other(history):
    timeline = Timeline(history).play("FFF")
    wrong = timeline.add({"passed": (TEST,)}, time=START.replace(year=2099))
    assessment = timeline.assessment()
    assert (assessment.future_jobs, assessment.as_of.year, assessment.verdicts[0].state) == ((wrong,), 2026, "broken")
    assert history.prune(keep_days=1) == 0


def test_removing_a_job_leaves_what_others_share_with_it(history):
    report = replace(REPORT, environment={"ROCm": "4.2"}, selection=Selection("-m fast", 3, 4))
    for run in "78":
        history.add(replace(JOB, run=run), [report])
    version = history.version(notes=False)
    history.remove(history.find_jobs("8"))
    history.add(replace(JOB, run="9"), [replace(report, environment={})])
    assert history.version(notes=False) != version
    first, _ = (stored.files[0] for stored in history.snapshot().jobs)
    (failure,) = first.results[0].failures
    assert (first.environment, first.selection, failure.signature) == ('{"ROCm": "4.2"}', report.selection, NOISE)
    assert history.excerpts([failure.id]) == {failure.id: "E  the excerpt"}


@pytest.mark.slow
def test_a_breakage_costs_little_room_and_every_cause_keeps_an_excerpt(tmp_path):
    excerpt = "\n".join(f"    line {number} of a long traceback" for number in range(100))
    alike = [Result(f"a::t[{case}]", Outcome.FAILED, (Failure(NOISE, f"{case}\n{excerpt}"),)) for case in range(300)]
    rare = Result("a::rare", Outcome.FAILED, (Failure(Signature(Kind.NAN), "E  a NaN"),))
    with open_history(tmp_path / "history.db") as history:
        for run in range(10):
            history.add(replace(JOB, run=str(run)), [ParsedFile(results=(*alike, rare), digest="log")])
        ids = [result.failures[0].id for result in history.snapshot().jobs[-1].files[0].results]
        excerpts = history.excerpts(ids)
    assert [excerpts[ids[case]] for case in (7, 299, 300)] == [f"7\n{excerpt}", "", "E  a NaN"]
    assert (tmp_path / "history.db").stat().st_size < 500_000  # of 7 MB of excerpts
