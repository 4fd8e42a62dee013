import random
from dataclasses import replace
from datetime import timedelta

import pytest

from bot.history.store import open_history
from bot.verdicts.model import Excuse, JobMark
from collectors.records import (
    EVERY_PLATFORM,
    WHOLE_SUITE,
    Flaw,
    Kind,
    Origin,
    Outcome,
    ParsedFile,
    Problem,
    Result,
    Signature,
)
from tests.support.timeline import NOISE, OTHER, REPORTS, START, TEST, Timeline, failed

CALM = "." * 20


def trial(failures, passes):
    return {
        "results": (failed(passes=passes, times=failures) if failures else Result(TEST, Outcome.PASSED, (), passes),)
    }


@pytest.mark.parametrize(
    ("letters", "state"),
    [
        (CALM, "stable"),
        ("sss", "stable"),
        (CALM + "F", "suspect"),
        (CALM + "FF", "suspect"),
        (CALM + "F" + CALM + "F..", "suspect"),
        (CALM + "FFF", "broken"),
        ("FFF", "broken"),
        (CALM + "FFFsss", "broken"),
        (CALM + "FFF.", "suspect"),
        (CALM + "FFF" + CALM, "fixed"),
        (CALM + "FFF" + "," * 20, "fixed"),
        ((CALM + "FFFFFF") * 3 + CALM, "fixed"),
        ("..R..", "flaky"),
        ("RRRRR", "flaky"),
        ("..F...F....F..", "flaky"),
        (",,F,,,F,,,,F,,", "flaky"),
        ("..F...F....F" + "s" * 200, "flaky"),
        ("..F...F....F" + "." * 200, "fixed"),
        (".F.FF.F..F.FF.F.FFF", "flaky"),
        ("..F...F....F" + CALM + "FFFFF", "broken"),
        ("F??F???F", "suspect"),
        ("FFF???", "suspect"),
        (CALM + "FFF...", "fixed"),
        (CALM + "F" + "." * 29, "suspect"),
        (CALM + "F" + "." * 30, "stable"),
        ("." * 200 + "FFFFF.FFFFFF.FFFFF.FF", "flaky"),
        ("." * 200 + "F.F..F.FF.F..FFF", "flaky"),
        ("F.F.F.F.F." + CALM * 3 + "FFFFFF...", "fixed"),
    ],
)
def test_the_verdict_of_a_branch(ci, letters, state):
    assert ci.play(letters).verdict().state == state


@pytest.mark.parametrize(
    ("letters", "basis"),
    [
        ("...", "no_failure"),
        ("..F", "too_little"),
        ("..FFF", "streak"),
        ("..FFF...", "streak_ended"),
        (".R.", "same_code"),
        ("..F...F....F", "scatter"),
        ("RRRR" + CALM * 2, "rate_ruled_out"),
        ("F" + CALM * 2, "lapsed"),
    ],
)
def test_a_verdict_has_a_basis(ci, letters, basis):
    assert ci.play(letters).verdict().basis == basis


def test_a_breakage_by_the_machine_is_no_flake_though_its_first_commit_had_passed(ci):
    ci.play("..F", commit="a").play("FFF").play("F...", commit="b")
    assert ci.verdict().state == "fixed"


def test_a_reason_gives_the_counts(ci):
    verdict = ci.play("..F,,,F....F..").verdict()
    assert (verdict.runs, verdict.failures, verdict.implied, verdict.clean_runs) == (14, 3, 3, 2)
    assert verdict.interval == pytest.approx((0.0466, 0.5080), abs=1e-4)
    assert verdict.reason.startswith("Failed 3 of 14 runs. It failed 3 separate times on main")
    assert "3 of the 14 runs are implied passes" in verdict.reason


def test_three_different_mistakes_are_no_flake(ci):
    for exception in ("ImportError", "TypeError", "NameError"):
        ci.play(CALM).add({"results": (failed(signature=Signature(exception=exception)),)})
    assert ci.play(".").verdict().state == "suspect"


def test_a_mended_breakage_does_not_hasten_a_flakes_cure(ci):
    verdict = ci.play((CALM + "F") * 3 + CALM + "F" * 40 + CALM).verdict()
    assert verdict.state == "flaky"
    assert verdict.reason.startswith("Failed 43 of 143 runs, 40 of them while it was broken.")


@pytest.mark.parametrize(("signature", "state"), [(NOISE, "flaky"), (replace(NOISE, kind=Kind.NAN), "broken")])
def test_frequent_flakes_do_not_explain_a_row_of_a_new_failure(ci, signature, state):
    ci.play(".F.F.F.F.")
    for _ in range(3):
        ci.add({"results": (failed(signature=signature),)})
    assert ci.verdict().state == state


@pytest.mark.parametrize(
    ("letters", "commit"), [("..FFF", "commit3"), ("..gFFF", None), (".g.FFF", "commit4"), ("FFF", None)]
)
def test_no_first_bad_commit_is_named_across_a_gap(ci, letters, commit):
    assert ci.play(letters).verdict().first_bad_commit == commit


def test_a_run_that_was_never_listed_is_a_gap_on_every_platform(ci):
    assessment = ci.play("..").play("g", platform=EVERY_PLATFORM).play("FFF").assessment()
    assert assessment.platforms == ["rocm"]
    assert "after commit2 and by commit4" in assessment.verdicts[0].reason


def test_a_rerun_that_passes_proves_a_flake_but_another_platform_does_not(ci):
    ci.play("F", commit="x").play(".", commit="x", platform="cuda")
    assert ci.verdict().state == "suspect"
    assert ci.play(".", commit="x").verdict().state == "flaky"


def test_unknown_commits_are_equal_only_within_one_run(ci):
    assert ci.play("F", commit=None, run="a").play(".", commit=None).verdict().state == "suspect"
    assert ci.play(".", commit=None, run="a", attempt=2).verdict().state == "flaky"


def test_a_late_rerun_of_an_old_commit_does_not_mend_a_breakage(ci):
    verdict = ci.play("..FFF").play(".", commit="commit1").verdict()
    assert (verdict.state, verdict.first_bad_commit) == ("broken", "commit3")


def test_a_breakage_with_no_new_commit_blames_none(ci):
    verdict = ci.play("..FFF", commit="nightly").verdict()
    assert (verdict.state, verdict.first_bad_commit) == ("broken", None)


def test_forks_and_a_pull_requests_own_faults_count_against_no_test(ci):
    ci.play("..").play("F.F.F.R", pr=3, fork=True, commit="commit1").play("FFF.", pr=4, branch="topic")
    verdict = ci.verdict()
    assert (verdict.state, verdict.failures) == ("stable", 0)
    assert [sighting.excuse for sighting in verdict.excused] == [Excuse.FORK] * 4 + [Excuse.PULL_REQUEST] * 3


def test_a_pull_request_that_passes_does_not_mend_the_default_branch(ci):
    assert ci.play("..FFF").play(CALM, pr=4, branch="fix").verdict().state == "broken"


def test_failures_on_three_peoples_branches_are_not_scatter(ci):
    for branch in "abc":
        ci.play("..").play("F.", branch=branch)
    assert ci.verdict().state == "suspect"


def test_the_default_branch_can_be_set(ci):
    ci.play("..FFF", branch="develop")
    assert (ci.verdict().state, ci.verdict(default_branch="develop").state) == ("suspect", "broken")


def test_an_outage_counts_against_no_test_but_is_shown_while_it_lasts(ci):
    outage = {"results": (failed(), *(failed(f"a.py::test_{n}") for n in range(30)))}
    ci.play("..").add(outage, commit="x")
    assert (ci.assessment().verdicts, len(ci.assessment().ongoing_outages)) == ([], 1)
    ci.add({"passed": tuple(result.test for result in outage["results"])}, commit="x")
    assert (ci.verdict().state, ci.assessment().ongoing_outages) == ("stable", [])


def test_a_failure_in_one_shard_is_no_implied_pass_in_another(ci):
    for run in "abc":
        ci.play("F", run=run, commit=run, name="1/2").play(",", run=run, commit=run, name="2/2")
    assert ci.verdict().state == "broken"


def test_an_implied_pass_counts_once_for_each_attempt_and_is_no_real_pass(ci):
    ci.play("F").play(",", run="a", name="1/2").play(",", run="a", name="2/2").play(".")
    assert (ci.verdict().implied, ci.verdict().real_clean_runs) == (1, 1)


def test_no_pass_is_implied_by_another_file_platform_or_a_log_that_hides_failures(ci):
    ci.play("F").play(",", platform="cuda")
    ci.add({"unnamed_passed": 2, "covered": ("old/test_ops.py",)})
    ci.add(REPORTS[","] | {"problems": (Problem(Flaw.COUNTS_DISAGREE, "1 more failed"),)})
    assert (ci.verdict().runs, ci.verdict(platform="cuda")) == (1, None)


@pytest.mark.parametrize(
    ("passed", "name", "covered", "state"),
    [
        (100, "", (WHOLE_SUITE,), "flaky"),
        (60, "", (WHOLE_SUITE,), "suspect"),
        (100, "lint", (WHOLE_SUITE,), "broken"),
        (100, "", (), "suspect"),
    ],
)
def test_logs_that_name_no_files_imply_passes_only_for_the_same_suite(ci, passed, name, covered, state):
    for _ in range(3):
        ci.add({"results": (failed(),), "unnamed_passed": 99, "covered": (WHOLE_SUITE,)})
        for _ in range(5):
            ci.add({"unnamed_passed": passed, "covered": covered}, name=name)
    assert ci.verdict().state == state


def test_a_trial_proves_a_flake_and_stays_out_of_the_rate(ci):
    ci.play("...F").add(trial(2, 98), commit="commit4", origin=Origin.TRIAL)
    verdict = ci.verdict()
    assert (verdict.state, verdict.runs, verdict.trial_runs, verdict.trial_failures) == ("flaky", 4, 100, 2)


def test_a_trial_that_always_fails_confirms_a_breakage(ci):
    ci.play("...F").add(trial(20, 0), commit="commit4", origin=Origin.TRIAL)
    assert (ci.verdict().state, ci.verdict().first_bad_commit) == ("broken", "commit4")


def test_a_trial_of_a_patch_neither_blames_nor_clears_the_merged_code(ci):
    ci.play("..F...F....F").add(trial(0, 1000), commit="commit12", edit="patch", origin=Origin.TRIAL)
    ci.add(trial(5, 5), commit="commit12", edit="other", origin=Origin.TRIAL)
    assert (ci.verdict().state, ci.verdict().trial_failures) == ("flaky", 0)
    assert ci.verdict().real_clean_runs == 0
    ci.play(".", commit="merged").add(trial(0, 1000), commit="merged", origin=Origin.TRIAL)
    assert ci.verdict().state == "fixed"


@pytest.mark.parametrize(("passes", "before"), [(0, "suspect"), (950, "flaky")])
def test_mending_a_test_by_hand_between_two_runs_fixes_it(ci, passes, before):
    ci.add(trial(50, passes), commit="x", origin=Origin.LOCAL)
    assert ci.verdict().state == before
    ci.add(trial(0, 1000), commit="x", edit="mended", origin=Origin.LOCAL)
    assert ci.verdict().state == "fixed"


def test_a_cured_test_stays_fixed_for_thirty_days(ci):
    ci.play("..FFF" + CALM).play(".", time=START + timedelta(days=29))
    assert ci.verdict().state == "fixed"
    assert ci.play(".", time=START + timedelta(days=32)).verdict().state == "stable"


def test_a_deleted_test_is_forgotten_but_a_skipped_one_is_not(ci):
    later = START + timedelta(days=40)
    ci.play("FFF").play("FFF", platform="cuda").play("-" * 50, time=later).play("s" * 50, platform="cuda", time=later)
    assert (ci.verdict().state, ci.verdict(platform="cuda").state) == ("stable", "broken")


def test_failures_with_one_fingerprint_are_one_cause_and_generic_ones_group_nothing(ci):
    timeout = Signature(Kind.TIMEOUT)
    ci.add(
        {
            "results": (
                failed(),
                failed(OTHER, replace(NOISE, max_abs=5e-7)),
                failed("a::x", timeout),
                failed("a::y", timeout),
            )
        }
    )
    causes = ci.assessment().causes
    assert sorted((cause.generic, cause.tests) for cause in causes) == [
        (False, [OTHER, TEST]),
        (True, ["a::x"]),
        (True, ["a::y"]),
    ]


def test_the_timeline_marks_each_job(ci):
    assessment = ci.play(".F,sR-").assessment()
    assert [run.mark for run in assessment.timeline(TEST, "rocm")] == [
        JobMark.PASSED,
        JobMark.FAILED,
        JobMark.IMPLIED,
        JobMark.SKIPPED,
        JobMark.RETRIED,
    ]
    assert [run.job.run for run in assessment.timeline(TEST, "rocm", limit=2)] == ["4", "5"]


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
