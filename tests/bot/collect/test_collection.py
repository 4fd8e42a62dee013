import signal
import subprocess
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from collectors.sources.actions import api
from tests.support.logs import junit_xml, pytest_log
from tests.support.standin import Reply

GREEN = pytest_log()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class TestQuota:
    @pytest.mark.slow
    def test_whole_runs_newest_first_and_the_rest_next_time(self, github, collector):
        runs = [str(github.add_run({"a": GREEN, "b": GREEN, "c": GREEN}).id) for _ in range(8)]
        github.quota = 22

        summary = collector()

        read = Counter(job.run for job in collector.jobs)
        assert 0 < len(read) < 8
        assert read == dict.fromkeys(runs[-len(read) :], 3)
        assert collector.gaps == {(run, "*"): "not read yet" for run in runs[: -len(read)]}
        assert summary.unread == 8 - len(read)
        assert "The next collection goes on" in summary.warnings[0]
        assert github.quota >= 11  # left for the bot, and for other workflows

        github.quota = 5000
        collector()
        assert (len(collector.jobs), collector.gaps, len(github.asked("/logs"))) == (24, {}, 24)

    @pytest.mark.slow
    def test_a_run_larger_than_the_quota_is_read_in_parts(self, github, collector):
        github.add_run({f"job {letter}": GREEN for letter in "abcdefghijkl"})
        for _ in range(3):
            github.quota = 21
            collector()
            assert github.quota >= 10
        assert (len(collector.jobs), collector.gaps, len(github.blobs.requests)) == (12, {}, 12)

    def test_a_run_larger_than_the_quota_does_not_wait_for_a_turn_as_the_first(self, github, collector):
        github.add_run({f"job {number}x": GREEN for number in range(20)})
        github.add_run({"small": GREEN})
        github.quota = 24
        assert 1 < collector().jobs < 21

    def test_the_share_to_spend_is_a_setting(self, github, collector):
        github.add_run({"a": GREEN, "b": GREEN, "c": GREEN})
        github.quota = 10
        assert collector(quota_share=0.9).unread == 0

    @pytest.mark.slow
    def test_a_listing_leaves_quota_for_reading(self, github, collector):
        for days in [25, 2] * 600:
            github.add_run(conclusion="skipped", created=datetime.now(UTC) - timedelta(days=days))
        github.add_run({"test": GREEN})
        github.quota = 32
        assert "no room to list" in collector().warnings[0]
        assert len(collector.jobs) == 1

    @pytest.mark.parametrize(("status", "seconds"), [(403, 7), (429, 7), (403, 60)])
    def test_a_short_wait_is_obeyed(self, github, collector, monkeypatch, status, seconds):
        monkeypatch.setattr(api.time, "sleep", (waits := []).append)
        github.add_run({"test": GREEN})
        github.fail("/logs", Reply({}, status, {"Retry-After": seconds}), times=1)
        assert collector().jobs == 1
        assert seconds in waits

    @pytest.mark.parametrize(
        "refusal",
        [
            Reply({}, 429, {"Retry-After": 900}),
            Reply({}, 403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 2**32}),
            Reply({"message": "You have exceeded a secondary rate limit."}, 403),
        ],
    )
    def test_a_long_one_ends_all_asking(self, github, collector, refusal):
        github.add_run({"a": GREEN, "b": GREEN, "c": GREEN})
        github.fail("/logs", refusal)
        assert "rate limit" in collector().warnings[0]
        assert len(github.asked("/logs")) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "words"),
    [(500, "500"), (403, "403"), ("login", "web page"), ("drop", "cannot reach")],
)
def test_one_bad_job_is_a_gap_until_it_can_be_read(github, collector, how, words):
    run = github.add_run({"bad": GREEN, "good": GREEN})
    github.add_run({"good": GREEN})
    github.fail(f"{run.attempts[0][0].id}/logs", how)
    summary = collector()
    assert words in collector.gaps[(str(run.id), "bad")]
    assert any("Job bad" in warning for warning in summary.warnings)
    assert summary.jobs == 2

    github.faults.clear()
    collector()
    assert (len(collector.jobs), collector.gaps, len(github.blobs.requests)) == (3, {}, 3)


def test_jobs_that_failed_with_no_failing_test_get_one_line(github, collector):
    jobs = {"lint": ("", "failure"), "late": (GREEN, "timed_out"), "green": GREEN, "quiet": ("", "failure")}
    run = github.add_run(jobs | {"red": pytest_log(failed=["test_b"])})
    github.add_artifact(run, "junit-quiet", {"report.xml": junit_xml(failed=["test_b"])})
    (warning,) = collector().warnings
    assert "2 jobs" in warning
    assert f"flakewarden parse {github.link(run, run.attempts[0][1])}" in warning


def test_a_server_that_hangs_is_not_waited_for(github, collector):
    github.fail("", "hang")
    assert "timed out" in collector(timeout_seconds=0.02, errors=True).errors[0]


def test_a_token_that_may_list_but_not_download_is_an_error(github, collector):
    github.add_run({"test": 403})
    assert "GITHUB_TOKEN" in collector(errors=True).errors[0]


def test_half_a_log_is_never_stored_and_its_link_is_never_shown(github, collector):
    github.add_run({"test": GREEN})
    github.blobs.fail("", "cut")
    (warning,) = collector().warnings
    assert "cut short" in warning
    assert "sig=" not in warning
    assert collector.jobs == []


def test_a_passing_server_error_is_retried(github, collector):
    github.add_run({"test": GREEN})
    github.fail("/runs$", 502, times=2)
    assert collector().jobs == 1


@pytest.mark.slow
def test_a_service_that_fails_throughout_is_given_up_and_what_failed_then_goes_last(github, collector):
    good = github.add_run({"test": GREEN})
    for _ in range(24):
        github.fail(f"{github.add_run({'test': GREEN}).attempts[0][0].id}/logs", 403)
    assert "10 failures in a row" in collector(errors=True, downloads=1).errors[0]
    collector(errors=True, downloads=1)
    collector(errors=True, downloads=1)
    assert [job.run for job in collector.jobs] == [str(good.id)]


@pytest.mark.parametrize(
    ("how", "words"),
    [
        (401, "GITHUB_TOKEN"),
        (403, "GITHUB_TOKEN"),
        (404, "Check the name"),
        (503, "503"),
        ("cut", "cut short"),
        ("login", "probably to log in"),
        (Reply("plain text"), "did not answer in JSON"),
        (Reply({"workflow_runs": [{"id": 1}]}), "not what this API should give"),
        (Reply([]), "not what this API should give"),
    ],
)
def test_a_listing_that_fails_is_an_error_in_the_record(github, collector, how, words):
    collector()
    github.add_run()
    github.fail("/runs$", how)
    assert words in collector(errors=True).errors[0]
    last = collector.history.note("collect", "last")
    assert not last["ok"]
    assert last["last_success"] < last["time"]


@pytest.mark.slow
def test_one_bad_source_does_not_stop_another(github, jenkins, flakewarden):
    jenkins.add_build("shop", GREEN)
    sources = ("--github", "acme/shop", "--jenkins", jenkins.link("shop"))
    done = flakewarden("collect", *sources, status=2, GITHUB_TOKEN="revoked-token")
    assert "jobs read: 1" in done.stdout
    assert "Bad credentials" in done.stderr
    assert "revoked-token" not in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.slow
def test_a_log_over_the_cap_is_a_gap_until_the_cap_is_raised(github, collector):
    github.add_run({"test": b"x" * 80 + b"\n" * (1 << 20)})
    assert "max_megabytes" in collector(max_megabytes=1).warnings[0]
    collector(max_megabytes=1)
    assert (collector.jobs, len(github.asked("/logs"))) == ([], 1)
    assert collector(max_megabytes=2).jobs == 1


@pytest.mark.slow
def test_downloads_run_side_by_side_and_ctrl_c_loses_nothing(github, flakewarden, collector, monkeypatch):
    monkeypatch.setenv("FLAKEWARDEN_DB", "history.db")
    slow = github.add_run({"a": GREEN, "b": GREEN})
    github.add_run({"a": GREEN})
    for job in slow.attempts[0]:
        github.blobs.fail(f"logs/{job.id}", "hang", times=1)
    command = [flakewarden.path, "collect"]
    default_interrupt = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=default_interrupt) as process:
        try:
            wait_for(lambda: len(github.blobs.requests) == 3)
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()[:12]) == (130, "Interrupted.")

    assert (str(slow.id), "*") in collector.gaps
    collector()
    assert (len(collector.jobs), collector.gaps) == (3, {})
    assert len(github.asked(f"jobs/{slow.attempts[0][0].id}/logs")) == 2
