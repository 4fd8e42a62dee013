"""What a cycle that only watches shows in its job's log and summary."""

import pytest

from tests.support.github import GitHub
from tests.support.logs import pytest_log


@pytest.mark.slow
def test_the_summary_has_what_to_fix_first_and_what_the_bot_would_post(tmp_path, flakewarden):
    summary = tmp_path / "summary"
    with GitHub(tmp_path / "remote") as github:
        for _ in range(2):
            run = github.add_run({"test ##[error]": pytest_log(failed=["test_b"])})
            github.rerun(run, {"test ##[error]": pytest_log(passed=["test_a", "test_b"])})
        log = flakewarden("run", "--verbose", GITHUB_STEP_SUMMARY=summary, **github.environment).stdout
        assert [request.path for request in github.requests if request.method != "GET"] == []
    first, would_do = summary.read_text().split("#### What the bot would do")
    assert "only watches" in first and "flakewarden init --apply" in first and "Next:" in first
    assert "**Open issue:**" in would_do and "flakewarden verify" in would_do
    assert "Next:" in log and "open issue:" in log and "flakewarden verify" in log
    assert "## [error]" in log and "##[" not in log


def test_wrong_settings_are_in_the_summary_and_a_summary_that_cannot_be_written_fails_nothing(tmp_path, flakewarden):
    assert "summary was not written" in flakewarden("act", GITHUB_STEP_SUMMARY=tmp_path).stderr
    (tmp_path / "flakewarden.toml").write_text("keep_dais = 3")
    flakewarden("act", status=2, GITHUB_STEP_SUMMARY=tmp_path / "summary")
    assert "unknown key keep_dais" in (tmp_path / "summary").read_text()


def test_a_replay_of_an_empty_history_says_how_to_fill_it(flakewarden):
    assert "The history is empty" in flakewarden("act", "--replay").stdout
