"""The order of jobs, and which branch is the default one."""

import random

import pytest

from bot.history.store import open_history
from collectors.records import (
    ParsedFile,
)
from tests.support.timeline import REPORTS, Timeline


def test_a_late_rerun_of_an_old_commit_does_not_fix_a_breakage(ci):
    verdict = ci.play("..FFF").play(".", commit="commit1").verdict()
    assert (verdict.state, verdict.first_bad_commit) == ("broken", "commit3")


def test_the_default_branch_can_be_set(ci):
    ci.play("..FFF", branch="develop")
    assert (ci.verdict().state, ci.verdict(default_branch="develop").state) == ("suspect", "broken")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_arrival_changes_no_verdict(tmp_path, seed):
    chance, maker = random.Random(seed), Timeline(None)
    files = []
    for letter in chance.choices(".F,Rs", [10, 3, 3, 1, 1], k=40):
        job = maker.job(commit=f"c{chance.randrange(30)}", pr=chance.choice([None, None, None, 5]))
        files += [
            (job, ParsedFile(digest="log", **REPORTS[letter])),
            (job, ParsedFile(digest="xml", passed=("test_ops::test_add",))),
        ]
    answers = []
    for name in "ab":
        chance.shuffle(files)
        with open_history(tmp_path / name) as history:
            for job, report in files:
                history.add(job, [report])
            answers.append([(v.test, v.state, v.runs, v.reason) for v in Timeline(history).assessment().all_verdicts()])
    assert answers[0] == answers[1]
    assert len(answers[0]) == 2
