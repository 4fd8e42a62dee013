import pytest

from bot.collect.run import collect_run
from bot.settings.load import Settings
from tests.support.logs import pytest_log

GREEN, RED = pytest_log(), pytest_log(passed=(), failed=["test_a"])


@pytest.mark.slow
def test_a_repository_name_and_a_token_give_verdicts(github, flakewarden, collector):
    run = github.add_run({"test (linux, 1/2)": RED, "lint": "All checks passed"})
    github.rerun(run, {"test (linux, 1/2)": GREEN})

    summary = flakewarden.json("collect", "--github", "acme/shop", GITHUB_REPOSITORY="", FLAKEWARDEN_DB="history.db")

    assert (summary["jobs"], summary["gaps"], summary["errors"]) == (3, 0, [])
    assert collector.verdicts == {("test_a", "test (linux)"): ("flaky", 2, 1)}


def test_a_run_in_progress_is_a_gap_until_it_ends(github, collector):
    run = github.add_run({"test": (GREEN, None)}, status="in_progress")
    assert collector().sources[0].running == 1
    assert collector.gaps == {(str(run.id), "*"): "still running"}

    run.status, run.attempts[0][0].conclusion = "completed", "success"
    collector()
    assert (len(collector.jobs), collector.gaps) == (1, {})


def test_a_run_that_was_deleted_leaves_no_gap(github, collector):
    github.add_run(status="queued")
    collector()
    github.runs.clear()
    collector()
    assert collector.gaps == {}


def test_a_run_that_a_lagging_list_leaves_out_keeps_its_gap(github, collector):
    run = github.add_run(status="queued")
    collector()
    run.listed = False
    (warning,) = collector().warnings
    assert "left out" in warning
    assert collector.gaps == {(str(run.id), "*"): "still running"}

    github.fail(f"/runs/{run.id}$", 500)
    collector()
    assert len(collector.gaps) == 1


def test_a_run_that_is_no_longer_chosen_leaves_no_gap_and_is_not_looked_up(github, collector):
    run = github.add_run(status="queued")
    collector()
    collector(workflows=["other.yml"])
    assert (collector.gaps, github.asked(f"/runs/{run.id}$")) == ({}, [])


def test_one_run_at_once(github, collector):
    first, _ = github.add_run({"test": GREEN}), github.add_run({"test": GREEN})
    assert collect_run(Settings(), collector.history, first.id).jobs == 1
    assert not github.asked("/runs$")
    assert collector().jobs == 1
    assert "404" in collect_run(Settings(), collector.history, 1).errors[0]


def test_one_history_holds_one_repository_and_a_typo_does_not_claim_it(github, collector):
    github.add_run({"test": GREEN})
    assert "Check the name acme/shpo" in collector(repository="acme/shpo", errors=True).errors[0]
    collector()
    github.repository = "acme/other"
    assert "history of acme/shop" in collector(repository="acme/other", errors=True).errors[0]
