import json
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from bot.collect.run import collect_run
from bot.cycle.stress_check import stress_result
from bot.executors.choose import rerun_failed_job
from bot.settings.load import Settings
from collectors.errors import UserError
from collectors.sources.actions import source
from tests.support.actions import MINUTE, Actions
from tests.support.logs import junit_xml, pytest_log, sha
from tests.support.standin import Reply

GREEN, RED = pytest_log(), pytest_log(passed=(), failed=["test_a"])


def ago(**span):
    return datetime.now(UTC) - timedelta(**span)


def merged(merge, head, log):
    return f"HEAD is now at {merge[:7]} Merge {head} into {sha('base')}\n{log}"


def test_a_repository_name_and_a_token_give_verdicts(github, flakewarden, collector):
    run = github.add_run({"test (linux, 1/2)": RED, "lint": "All checks passed"})
    github.rerun(run, {"test (linux, 1/2)": GREEN})

    summary = flakewarden.json("collect", "--github", "acme/shop", GITHUB_REPOSITORY="", FLAKEWARDEN_DB="history.db")

    assert (summary["jobs"], summary["gaps"], summary["errors"]) == (3, 0, [])
    assert collector.verdicts == {("test_a", "test (linux)"): ("flaky", 2, 1)}


def test_a_job_has_all_its_facts(github, collector):
    github.default_branch = "trunk"
    run = github.add_run({"test": RED}, branch="trunk")
    collector()

    (job,), (listed,) = collector.jobs, run.attempts[0]
    assert (job.key, job.commit, job.branch) == ((str(run.id), 1, "test", "test"), run.commit, "trunk")
    assert (job.time, job.seconds, job.conclusion, job.fork) == (run.created, 120, "failure", False)
    assert (job.source, job.source_id, job.url) == ("github", str(listed.id), github.link(run, listed))
    assert collector.history.snapshot().default_branch == "trunk"
    assert {request.headers["X-GitHub-Api-Version"] for request in github.requests} == {"2022-11-28"}


@pytest.mark.parametrize("list_others", [True, False])
def test_a_later_partial_rerun_is_noticed_and_the_untouched_job_counts_once(github, collector, list_others):
    run = github.add_run({"linux": RED, "mac": GREEN}, created=ago(days=20))
    github.add_run({"linux": GREEN})
    collector()
    github.rerun(run, {"linux": GREEN}, started=ago(hours=1), list_others=list_others)

    assert collector().jobs == 1
    own = [(job.attempt, job.name) for job in collector.jobs if job.run == str(run.id)]
    assert own == [(1, "linux"), (1, "mac"), (2, "linux")]
    assert len(github.asked("/logs")) == 4
    assert collector.gaps == {}


def test_the_rerun_of_a_run_from_before_the_window_brings_its_first_attempt_along(github, collector):
    github.add_run({"test": RED}, created=ago(days=21))
    github.rerun(github.add_run({"test": RED}, created=ago(days=20)), {"test": GREEN}, started=ago(hours=1))
    collector(days=7)
    assert collector.verdicts == {("test_a", "test"): ("flaky", 2, 1)}


def test_jobs_past_the_first_page_and_jobs_with_one_name(github, collector):
    run = github.add_run({f"idle {number}": ("", "skipped") for number in range(120)} | {"test": GREEN})
    run.attempts[0] += github.make_jobs({"test": RED}, run.created)
    collector()
    assert [(job.name, job.platform) for job in collector.jobs] == [("test", "test"), ("test #2", "test")]


def test_windows_are_split_past_the_cap_and_a_second_collection_is_free(github, collector, monkeypatch):
    now = datetime.now(UTC)  # held still, since the windows move at midnight
    monkeypatch.setattr(source, "datetime", SimpleNamespace(now=lambda zone: now))
    for _ in range(1250):
        github.add_run(conclusion="skipped")
    oldest, newest = github.add_run({"test": GREEN}, created=ago(days=9)), github.add_run({"test": GREEN})
    beyond_the_cap = github.add_run({"test": GREEN}, created=github.runs[1010].created)
    collector()
    assert {job.run for job in collector.jobs} == {str(run.id) for run in (oldest, newest, beyond_the_cap)}

    github.requests.clear()
    collector()
    assert len(github.requests) <= 1253 // 100 + 5
    quota = github.quota
    assert collector().sources[0].listed == 3
    assert quota - github.quota == 1  # the repository itself; every page is a 304


def test_a_run_in_progress_is_a_gap_until_it_ends(github, collector):
    run = github.add_run({"test": (GREEN, None)}, status="in_progress")
    assert collector().sources[0].running == 1
    assert collector.gaps == {(str(run.id), "*"): "still running"}

    run.status, run.attempts[0][0].conclusion = "completed", "success"
    collector()
    assert (len(collector.jobs), collector.gaps) == (1, {})


def test_a_job_that_is_listed_as_running_after_its_run_has_ended_is_waited_for(github, collector):
    run = github.add_run({"test": (RED, None)}, created=ago(hours=1))
    collector()
    assert list(collector.gaps) == [(str(run.id), "*")]
    run.attempts[0][0].conclusion = "failure"
    collector()
    assert (len(collector.jobs), collector.gaps) == (1, {})


def test_a_run_that_was_deleted_leaves_no_gap(github, collector):
    github.add_run(status="queued")
    collector()
    github.runs.clear()
    collector()
    assert collector.gaps == {}


@pytest.mark.parametrize("status", [404, 410])
def test_a_lost_log_is_a_gap_that_is_asked_for_once(github, collector, status):
    run = github.add_run({"linux": status, "mac": GREEN})
    assert collector().gaps == 1
    collector()
    assert collector.gaps == {(str(run.id), "linux"): "its log has expired or was deleted"}
    assert len(github.asked("/logs")) == 2


def test_a_log_that_is_missing_just_after_its_job_is_tried_again(github, collector):
    run = github.add_run({"test": 404}, created=ago(minutes=3))
    collector()
    run.attempts[0][0].log = GREEN
    collector()
    assert (len(collector.jobs), collector.gaps) == (1, {})


def test_marks_colours_and_lines_without_a_time_do_not_hide_tests(github, collector):
    lines = ["##[group]Run pytest", "##[endgroup]", *RED.replace("FAILED", "\x1b[31mFAILED\x1b[0m").splitlines()]
    raw = "".join(f"\ufeff2026-03-01T10:15:02.1234567Z {line}\r\n" for line in lines) + "no time here\r\n"
    github.add_run({"test": raw.encode()})
    collector()
    assert collector.verdicts[("test_a", "test")][1:] == (1, 1)


class TestPullRequests:
    def test_two_runs_of_one_head_on_different_bases_are_different_code(self, github, collector):
        facts = {"commit": sha("head"), "event": "pull_request", "branch": "fix", "pr": 7}
        github.add_run({"test": merged(sha(1), sha("head"), RED)}, **facts)
        github.add_run({"test": merged(sha(2), sha("head"), GREEN)}, **facts)
        collector()
        assert [(job.commit, job.head, job.pr) for job in collector.jobs] == [
            (sha(1)[:7], sha("head"), 7),
            (sha(2)[:7], sha("head"), 7),
        ]
        assert collector.verdicts[("test_a", "test")][0] != "flaky"

    def test_with_no_merge_line_only_a_rerun_is_the_same_code(self, github, collector):
        facts = {"commit": sha("head"), "event": "pull_request", "branch": "fix", "pr": 7}
        run = github.add_run({"test": RED}, **facts)
        github.add_run({"test": GREEN}, **facts)
        collector()
        assert collector.verdicts[("test_a", "test")][0] != "flaky"
        github.rerun(run, {"test": GREEN})
        collector()
        assert collector.verdicts[("test_a", "test")][0] == "flaky"

    def test_a_fork_is_untrusted_and_matched_by_its_head(self, github, collector):
        github.add_pull(3, "guest/shop", "main", sha("older"), closed=ago(days=5))
        github.add_pull(8, "guest/shop", "main", sha("pushed since"))
        github.add_pull(9, "other/shop", "main", sha("head"))
        github.add_run({"test": RED}, commit=sha("head"), event="pull_request", fork="guest/shop")
        github.add_run({"test": RED}, event="pull_request", fork="")
        collector()
        assert [(job.fork, job.pr, job.branch) for job in collector.jobs] == [
            (True, 8, "guest:main"),
            (True, None, ":main"),
        ]

    def test_a_forks_code_that_is_pushed_to_our_own_branch_is_untrusted(self, github, collector):
        github.add_pull(7, "guest/shop", "fix", sha("newer"))
        github.add_pull(8, "acme/shop", "fix", sha("ours"))
        github.add_pull(2, "guest/shop", "old", sha("old"), closed=ago(days=5))
        pushes = {
            ("pull-request/7", "maintainer"): (True, 7),
            ("ci/gpu/7", "copier[bot]"): (True, 7),
            ("ci/gpu/8", "copier[bot]"): (False, None),
            ("trying", "merger[bot]"): (True, None),
            ("main", "merger[bot]"): (False, None),
            ("stable", "merger[bot]"): (False, None),
            ("release/2", "maintainer"): (False, None),
            ("issue/99", "maintainer"): (False, None),
        }
        for branch, actor in pushes:
            github.add_run({"test": RED}, branch=branch, actor=actor)
        collector(trusted_branches=["stable"])
        assert [(job.fork, job.pr) for job in collector.jobs] == list(pushes.values())

    def test_a_closed_one_is_still_found(self, github, collector):
        github.add_pull(5, "acme/shop", "fix", sha("head"), closed=ago(hours=1))
        github.add_run({"test": RED}, commit=sha("head"), event="pull_request", branch="fix")
        collector()
        assert [(job.fork, job.pr) for job in collector.jobs] == [(False, 5)]

    def test_a_push_to_the_default_branch_is_none_though_it_lists_one(self, github, collector):
        github.add_run({"test": GREEN}, pr=4)
        collector()
        assert collector.jobs[0].pr is None

    @pytest.mark.parametrize(
        ("event", "trusted_events", "checked_out", "then", "untrusted"),
        [
            ("issue_comment", [], "tip", "", True),
            ("workflow_run", [], "tip", "", True),
            ("repository_dispatch", [], None, "", True),
            ("workflow_run", ["workflow_run"], "tip", "", False),
            ("workflow_run", ["workflow_run"], "other", "", True),
            ("workflow_run", ["workflow_run"], None, "", True),
            ("workflow_dispatch", [], "tip", "", False),
            ("workflow_dispatch", [], "tip", "gh pr checkout 7", True),
            ("workflow_dispatch", [], "tip", "git fetch origin pull/7/head", True),
            ("push", [], "tip", "Deleted remote-tracking branch pull/7/merge", False),
        ],
    )
    def test_a_run_that_chooses_its_code(self, github, collector, event, trusted_events, checked_out, then, untrusted):
        step = f"[command]/usr/bin/git log -1 --format=%H\n{sha(checked_out)}\n" if checked_out else ""
        github.add_run({"test": f"Getting ready\n{step}{then}\n{RED}"}, commit=sha("tip"), event=event)
        collector(trusted_events=trusted_events)
        assert collector.jobs[0].fork == untrusted


class TestArtifacts:
    def test_a_log_and_its_junit_file_give_one_result(self, github, collector):
        run = github.add_run({"test (py3.11)": RED, "test (py3.12)": GREEN, "build": "done"})
        github.add_artifact(run, "junit-py311", {"out/r.xml": junit_xml((), ["test_a"]), "copy.log": RED})
        github.add_artifact(run, "junit-py312", {"r.xml": junit_xml(), "coverage.xml": "<coverage/>"})
        github.add_artifact(run, "wheels", {"a.xml": junit_xml()})
        collector()
        assert collector.files == {
            (1, "build"): ["log"],
            (1, "test (py3.11)"): ["junit-py311/out/r.xml", "log"],
            (1, "test (py3.12)"): ["junit-py312/r.xml", "log"],
        }
        assert collector.verdicts[("test_a", "test (py3.11)")][1:] == (1, 1)
        assert len(github.asked("/zip")) == 2

    def test_the_log_says_which_is_its_own(self, github, collector):
        run = github.add_run({"linux": GREEN, "results": GREEN})
        artifact = github.add_artifact(run, "results", {"r.xml": junit_xml()})
        run.attempts[0][0].log += f"Artifact results has been uploaded! Artifact ID is {artifact.id}\n"
        collector()
        assert collector.files == {(1, "linux"): ["log", "results/r.xml"], (1, "results"): ["log"]}

    def test_two_with_one_name_go_to_their_own_attempts(self, github, collector):
        run = github.add_run({"test": ("quiet", "failure")})
        github.add_artifact(run, "junit", {"first.xml": junit_xml((), ["test_a"])})
        github.rerun(run, {"test": "quiet"})
        github.add_artifact(run, "junit", {"second.xml": junit_xml()})
        collector()
        assert collector.files == {(1, "test"): ["junit/first.xml", "log"], (2, "test"): ["junit/second.xml", "log"]}
        assert collector.verdicts == {("test_a", "test"): ("flaky", 2, 1)}

    def test_one_file_can_come_with_no_zip_around_it(self, github, collector):
        run = github.add_run({"test": ("quiet", "failure")})
        github.add_artifact(run, "junit.xml", {}).content = junit_xml((), ["test_a"]).encode()
        github.add_artifact(run, "report.html", {}).content = b"<!DOCTYPE html><p>1 failed"
        assert collector().warnings == []
        assert (collector.verdicts, collector.gaps) == ({("test_a", "test"): ("suspect", 1, 1)}, {})

    def test_a_job_that_gathers_the_others_files_has_not_run_their_tests(self, github, collector):
        run, red = github.add_run({"linux": ("quiet", "failure")}), junit_xml((), ["test_a"])
        run.attempts[0] += github.make_jobs({"gather": "quiet"}, run.created + 3 * MINUTE)
        github.add_artifact(run, "junit-gather", {"linux/r.xml": red}, created=run.created + 4 * MINUTE)
        github.add_artifact(run, "junit-linux", {"r.xml": red})
        collector()
        assert collector.verdicts == {("test_a", "linux"): ("suspect", 1, 1)}

    def test_one_that_fits_two_logs_is_left_out(self, github, collector):
        github.add_artifact(github.add_run({"linux": GREEN, "mac": GREEN}), "junit", {"r.xml": junit_xml()})
        assert "put its job's name in its own" in collector().warnings[0]
        assert collector.files == {(1, "linux"): ["log"], (1, "mac"): ["log"]}

    def test_one_that_fits_two_silent_jobs_stands_alone(self, github, collector):
        github.add_artifact(github.add_run({"a": "quiet", "b": "quiet"}), "junit", {"r.xml": junit_xml()})
        collector()
        assert collector.files[(1, "junit")] == ["junit/r.xml"]

    def test_expired_vanished_and_damaged_ones_cost_only_themselves(self, github, collector):
        run = github.add_run({"test": GREEN})
        github.add_artifact(run, "junit-a", {"r.xml": junit_xml()}).expired = True
        github.fail(f"{github.add_artifact(run, 'junit-b', {'r.xml': junit_xml()}).id}/zip", 410)
        github.add_artifact(run, "junit-c", {}).content = b"PK\x03\x04 and no more"
        assert "junit-c was left out" in collector().warnings[0]
        assert (collector.files, collector.gaps) == ({(1, "test"): ["log"]}, {})

    def test_one_that_failed_joins_its_job_next_time_and_leaves_its_code_alone(self, github, collector):
        facts = {"commit": sha("head"), "event": "pull_request", "pr": 7}
        run = github.add_run({"test": merged(sha(1), sha("head"), GREEN)}, **facts)
        github.add_artifact(run, "junit", {"r.xml": junit_xml()}, created=run.created + MINUTE)
        github.fail("/zip", 503, times=3)
        collector()
        before = collector.jobs
        collector()
        assert (collector.files, collector.gaps) == ({(1, "test"): ["junit/r.xml", "log"]}, {})
        assert (collector.jobs, len(github.asked("/logs"))) == (before, 1)


class TestChoosing:
    def test_workflows_jobs_branches_and_pull_requests(self, github, collector):
        github.add_run({"test": GREEN, "test docs": GREEN, "lint": ""})
        github.add_run({"test": GREEN}, workflow="Nightly", file="nightly.yml")
        github.add_run({"test": GREEN}, branch="scratch")
        github.add_run({"test": GREEN}, event="pull_request", pr=2)
        collector(workflows=["ci.yml"], jobs=["TEST*", "!*docs"], branches=["main"], pull_requests=False)
        assert [job.name for job in collector.jobs] == ["test"]

    def test_wider_settings_read_the_rest_and_a_renamed_platform_counts_nothing_twice(self, github, collector):
        github.add_run({"linux": GREEN, "mac": GREEN})
        collector(jobs=["linux"])
        collector(platforms={"unix": {"jobs": ["*"]}})
        assert [(job.name, job.platform) for job in collector.jobs] == [("linux", "linux"), ("mac", "unix")]
        assert len(github.asked("/logs")) == 2

    def test_a_shorter_window_forgets_nothing(self, github, collector):
        github.add_run({"test": GREEN}, created=ago(days=9))
        for days in (30, 1, 30):
            collector(days=days)
        assert len(github.asked("/jobs$")) == 1

    def test_like_named_jobs_of_two_workflows_are_pointed_out(self, github, collector):
        for workflow in ("CUDA", "ROCm"):
            github.add_run({"test": GREEN}, workflow=workflow)
        assert 'jobs = ["CUDA / *"]' in collector().warnings[0]

    def test_a_pass_in_another_workflow_does_not_make_a_breakage_flaky(self, github, collector):
        for commit in range(4):
            github.add_run({"test": GREEN}, commit=sha(commit))
            github.add_run({"test": RED}, commit=sha(commit), file="rocm.yml")
            collector()
            assert collector.verdicts["test_a", "test"][0] == ("suspect" if commit < 2 else "broken")
        github.add_run({"test": GREEN}, commit=sha("later"))
        collector()
        assert collector.verdicts["test_a", "test"] == ("broken", 4, 4)

    def test_a_platform_can_be_told_by_its_workflow(self, github, collector):
        for workflow in ("CUDA", "ROCm"):
            github.add_run({"test": GREEN}, workflow=workflow)
        assert collector(platforms={"rocm": {"jobs": ["rocm / *"]}}).warnings == []
        assert [job.platform for job in collector.jobs] == ["test", "rocm"]

    def test_our_own_runs_are_not_ci(self, github, collector):
        github.add_run({"stress": RED}, file="flakewarden-stress.yml")
        github.add_run({"trial": RED}, file="mine.yml", title="flakewarden trial abc", event="workflow_dispatch")
        pushed = github.add_run({"test": GREEN}, title="flakewarden trials are now on")
        collector()
        assert [job.run for job in collector.jobs] == [str(pushed.id)]


def test_one_run_at_once(github, collector):
    first, _ = github.add_run({"test": GREEN}), github.add_run({"test": GREEN})
    assert collect_run(Settings(), collector.history, first.id).jobs == 1
    assert not github.asked("/runs$")
    assert collector().jobs == 1
    assert "404" in collect_run(Settings(), collector.history, 1).errors[0]


def test_enterprise_has_a_prefix_and_may_have_no_quota(serving, collector):
    serving(Actions(enterprise=True)).add_run({"test": GREEN})
    assert collector().jobs == 1


def test_one_history_holds_one_repository_and_a_typo_does_not_claim_it(github, collector):
    github.add_run({"test": GREEN})
    assert "Check the name acme/shpo" in collector(repository="acme/shpo", errors=True).errors[0]
    collector()
    github.repository = "acme/other"
    assert "history of acme/shop" in collector(repository="acme/other", errors=True).errors[0]


def test_the_stress_check_s_result_is_fetched_for_a_head(github):
    for number, content in enumerate([json.dumps({"tests": []}), "[not json"]):
        run = github.add_run(commit=sha(number), file="flakewarden-stress.yml", event="pull_request")
        github.add_artifact(run, "flakewarden-stress", {"stress.json": content})
    assert stress_result(Settings(), sha(0)) == {"tests": [], "url": github.link(github.runs[1000])}
    assert stress_result(Settings(), sha(1)) is None
    assert stress_result(Settings(), sha(2)) is None


def test_a_write_to_a_renamed_repository_is_not_taken_as_done(github, collector):
    github.add_run({"test": RED})
    collector()
    github.fail("/rerun", Reply({"message": "Moved Permanently"}, 307, {"Location": f"{github.url}/repositories/1"}))
    with pytest.raises(UserError, match="has moved"):
        rerun_failed_job(Settings(), collector.jobs[0])
