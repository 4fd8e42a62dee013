"""A slice of benchmarks/faults.py: whatever befalls a run, the next one ends where an undisturbed one would."""

import signal
from functools import cache

import pytest

from tests.support.disturbing import Disturber
from tests.support.scenes import Act, Collect, Fix, ImportOld, Ingest, Migrate, Upgrade, contents

pytestmark = pytest.mark.slow


disturber_of = cache(Disturber)


@pytest.mark.parametrize(("scene", "kills"), [(Ingest, 2), (Collect, 2), (Act, 1), (Migrate, 2)])
def test_a_kill(warm, scene, kills):
    disturber = disturber_of(scene, warm)
    for point in disturber.some_points(kills):
        assert disturber.stop(point) == "", disturber.points[point]


@pytest.mark.parametrize("scene", [Ingest, Migrate])
def test_a_kill_on_postgres(warm, scene):
    disturber = Disturber(scene, warm, postgres=True)
    assert disturber.stop(disturber.point("sql CREATE TABLE") + 1) == ""


@pytest.mark.parametrize("postgres", [False, True])
@pytest.mark.parametrize("scene", [Upgrade, ImportOld])
def test_a_kill_half_way_through_the_migration_of_a_released_history(warm, scene, postgres):
    disturber = Disturber(scene, warm, postgres)
    assert len(disturber.expected["job"]) == 13
    for statement in ("sql INSERT INTO compact_failure", "sql ALTER TABLE compact_failure RENAME"):
        assert disturber.stop(disturber.point(statement)) == ""


def test_a_kill_as_a_patch_is_written_leaves_no_draft_for_good(warm):
    disturber = Disturber(Fix, warm)
    assert "rel_tol=2e-15" in disturber.expected["test_sum.py"]
    assert disturber.stop(disturber.point(r"file os.rename .*test_sum")) == ""


def test_a_trial_that_was_recorded_but_never_sent_is_sent_later(warm):
    disturber = disturber_of(Act, warm)
    assert disturber.stop(disturber.point("request POST .*/dispatches")) == ""


def test_ctrl_c_while_workers_read(warm):
    disturber = disturber_of(Ingest, warm)
    assert disturber.stop(disturber.point("sql INSERT INTO file"), signal.SIGINT) == ""


def test_ctrl_c_while_a_table_is_rebuilt(warm):
    disturber = disturber_of(Migrate, warm)
    assert disturber.stop(disturber.point("sql DROP TABLE job"), signal.SIGINT) == ""


@pytest.mark.parametrize("path", ["/jobs/1007/logs", "/artifacts/1009/zip"])
def test_an_artifact_finds_its_job_though_a_download_failed(warm, path):
    disturber = disturber_of(Collect, warm)
    assert "junit-other/b.xml" in str(disturber.expected)
    assert disturber.fail(next(one for one in disturber.requests if one.path.endswith(path)), 503) == ""


def test_a_page_to_log_in_is_not_taken_for_an_empty_quarantine_list(warm):
    with Act(warm) as scene:
        scene.github.fail("/contents/flakewarden-quarantine.toml", "login")
        ended = scene.run()
    assert (ended.status, ended.crashed, scene.github.ours("quarantine")) == (2, False, [])
    assert "page to log in" in ended.stderr


def test_artifacts_do_not_wait_for_ever_for_a_log(warm):
    with Collect(warm) as scene:
        scene.services[0].fail("/jobs/1007/logs", 500)
        read = []
        for _ in range(2):
            scene.run(constants={"bot.collect.collection:MAX_WAITS_FOR_A_LOG": 1})
            read.append("junit-a/a.xml" in str(scene.state()))
    assert read == [False, True]


@pytest.mark.parametrize("scene", [Ingest, Act])
def test_two_at_once(warm, scene):
    assert disturber_of(scene, warm).race() == ""


@pytest.mark.parametrize("scene", [Ingest, Migrate])
def test_a_full_disk(warm, scene):
    assert disturber_of(scene, warm).fill_disk(40_000) == ""


def test_a_migration_that_rebuilds_a_table_keeps_the_rows_that_refer_to_it(warm):
    with Migrate(warm) as scene:
        before = contents(scene.database)["job"]
    after = disturber_of(Migrate, warm).expected["job"]
    assert [job["label"] for job in after] == ["0", "1", "2"]
    assert [job["file"] for job in after] == [job["file"] for job in before]
    assert all(job["file"] for job in before)
