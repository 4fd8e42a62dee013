from datetime import UTC, datetime, timedelta

import pytest

from tests.support.logs import pytest_log, sha

GREEN, RED = pytest_log(), pytest_log(passed=(), failed=["test_a"])


def ago(**span):
    return datetime.now(UTC) - timedelta(**span)


def merged(merge, head, log):
    return f"HEAD is now at {merge[:7]} Merge {head} into {sha('base')}\n{log}"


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

    @pytest.mark.slow
    def test_with_no_merge_line_only_a_rerun_is_the_same_code(self, github, collector):
        facts = {"commit": sha("head"), "event": "pull_request", "branch": "fix", "pr": 7}
        run = github.add_run({"test": RED}, **facts)
        github.add_run({"test": GREEN}, **facts)
        collector()
        assert collector.verdicts[("test_a", "test")][0] != "flaky"
        github.rerun(run, {"test": GREEN})
        collector()
        assert collector.verdicts[("test_a", "test")][0] == "flaky"

    @pytest.mark.slow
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

    @pytest.mark.slow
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
