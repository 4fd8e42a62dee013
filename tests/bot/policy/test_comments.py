import json
import re
from dataclasses import replace

import pytest

from collectors.records import Flaw, Kind, Problem, Signature
from tests.support.timeline import NOISE, OTHER, TEST, failed

WRONG = Signature(exception="KeyError", message="KeyError: 'price'", file="shop.py", line=3, function="total")


@pytest.fixture
def pull(world, github):
    world.policy(issues=False, quarantine_prs=False, digest=False)
    return github.open_pull("topic")


def run(world, pull, *results, **facts):
    head = world.github.objects.head("topic")
    return world.add(*results, **{"pr": pull["number"], "branch": "topic", "head": head} | facts)


def sections(body):
    parts = re.split(r"^#### (.*)$", body, flags=re.MULTILINE)[1:]
    return {
        head: re.findall(r"^- `(.*?)`", text, re.MULTILINE) for head, text in zip(parts[::2], parts[1::2], strict=True)
    }


def test_each_failure_gets_its_answer(world, github, pull):
    broken, unseen = "tests/test_b.py::test_broken", "tests/test_c.py::test_elsewhere"
    world.play(".R.R.R")
    world.play("..FFFF", broken, WRONG)
    run(world, pull, failed(), failed(broken, WRONG), failed(OTHER, WRONG), passed=())
    run(world, pull, failed(unseen, WRONG), platform="arm")
    assert world.act() == ["comment"]
    (body,) = github.said(pull["number"])
    assert sections(body) == {
        "New here": [OTHER],
        "Broken on main": [broken],
        "Known flakes": [TEST],
        "Unknown": [unseen],
    }
    assert "**1 failure may come from this change.**" in body


@pytest.mark.parametrize("signature", [WRONG, replace(NOISE, kind=Kind.NAN), replace(NOISE, max_abs=3e-4)])
def test_a_flaky_test_that_fails_another_way_is_not_excused(world, github, pull, signature):
    world.play(".R.R.R")
    run(world, pull, failed(TEST, signature))
    world.act()
    assert sections(github.said(pull["number"])[0]) == {"New here": [TEST]}


@pytest.mark.parametrize(("attempts", "heading"), [(2, "Known flakes"), (3, "New here")])
def test_a_rare_flake_that_a_change_makes_steady_is_not_excused(world, github, pull, attempts, heading):
    world.play("R" + "." * 25 + "R...")
    for attempt in range(1, attempts + 1):
        run(world, pull, failed(), run="theirs", commit="merge", attempt=attempt)
    world.act()
    assert sections(github.said(pull["number"])[0]) == {heading: [TEST]}


def test_a_flaky_tests_breakage_is_no_known_flake(world, github, pull):
    world.play(".R....")
    world.play("FFF..", signature=WRONG)
    run(world, pull, failed(TEST, WRONG))
    world.act()
    assert sections(github.said(pull["number"])[0]) == {"Unknown": [TEST]}


@pytest.mark.parametrize("more", [{"problems": (Problem(Flaw.CUT_SHORT, "killed"),)}, {"unnamed_failed": 2}])
def test_a_known_flake_does_not_explain_the_rest_of_its_job(world, github, pull, more):
    world.play(".R.R.R")
    run(world, pull, failed(), more=more)
    world.act()
    (body,) = github.said(pull["number"])
    assert "It is not clear" in body and "may have more failures" in body


def test_a_quick_job_on_a_new_head_does_not_clear_a_slow_one(world, github, pull):
    run(world, pull, failed(), name="test")
    world.act()
    github.push({"fix.txt": "mended"}, "topic")
    run(world, pull, passed=(), name="lint")
    world.act()
    (body,) = github.said(pull["number"])
    assert "No test is failing" not in body and "not yet run on this commit: `test`." in body


def test_a_green_job_does_not_hide_its_namesake_in_another_workflow(world, github, pull):
    run(world, pull, failed(TEST, replace(WRONG, message="'price'")), name="build", source="github")
    run(world, pull, passed=(), name="build", source="github")
    assert world.act() == ["comment"]
    assert "`KeyError: 'price'`" in github.said(pull["number"])[0]


def test_a_first_run_leaves_dormant_pull_requests_alone(world, github, pull):
    run(world, pull, failed())
    world.wait(days=4)
    world.play(".")
    assert world.act() == []
    assert world.act(pull_request=pull["number"]) == ["comment"]


def test_its_own_flakiness_is_no_excuse(world, github, pull):
    world.play("....")
    run(world, pull, failed(passes=1))
    run(world, pull, failed())
    world.act()
    assert sections(github.said(pull["number"])[0]) == {"New here": [TEST]}


def test_one_comment_is_edited_in_place(world, github, pull):
    world.play("....")
    run(world, pull, failed())
    world.act()
    github.push({"fix.txt": "mended"}, "topic")
    run(world, pull, passed=[TEST, OTHER])
    assert world.act() == ["update_comment"]
    (body,) = github.said(pull["number"])
    assert "No test is failing now" in body and TEST not in body


def test_no_comment_on_one_that_was_never_red_or_is_closed(world, github, pull):
    run(world, pull, passed=[TEST])
    run(world, pull, failed(passes=1), name="retried")
    run(world, pull, passed=(), name="lint", conclusion="failure")
    assert world.act() == world.act(pull_request=pull["number"]) == []
    run(world, pull, failed())
    github.close(pull["number"])
    assert world.act() == []


def test_a_deleted_comment_is_not_posted_again(world, github, pull):
    run(world, pull, failed())
    world.act()
    github.comments.clear()
    assert world.act() == world.act(pull_request=pull["number"]) == []


def test_a_fork_gets_a_comment_and_nothing_else(world, github):
    pull = github.open_pull("topic", fork="stranger/shop")
    name = "t.py::test[`` @acme/all #1 <b> [x](https://evil.example)\n/flakewarden ignore <!-- flakewarden end -->]"
    for _ in range(4):
        run(world, pull, failed(name, replace(WRONG, message=f"`{name}")), failed(passes=1), fork=True, pr=None)
    assert world.act() == ["comment"]
    (body,) = github.said(pull["number"])
    assert body.count("<!--") == 2 and "@acme" not in body and "\n/flakewarden" not in body
    assert "evil" not in re.sub(r"(`+) .*? \1(?!`)", "", body)


def test_only_the_one_that_is_asked_for(world, github, pull):
    world.policy(issues=True)
    other = github.open_pull("other")
    world.play(".R.R.R")
    run(world, pull, failed())
    world.add(failed(), pr=other["number"], branch="other")
    assert world.act(pull_request=pull["number"]) == ["comment"]
    assert (len(github.comments), len(github.threads)) == (1, 2)


def test_it_shows_the_stress_check(world, github, pull):
    rows = [{"test": "t.py::test_new", "runs": 1000, "failures": 23, "failing_seeds": [17]}, {"test": 3}, None]
    check = github.add_run(commit=pull["head"]["sha"], file="flakewarden-stress.yml", event="pull_request")
    github.add_artifact(check, "flakewarden-stress", {"stress.json": json.dumps({"tests": rows})})
    assert world.act(pull_request=pull["number"]) == ["comment"]
    assert world.act() == []
    assert "`t.py::test_new`: 23 of 1,000 runs failed, first with seed 17." in github.said(pull["number"])[0]


def test_thousands_of_failures_fit(world, github, pull):
    names = [f"tests/test_big.py::test_{'x' * 500}[{number}]" for number in range(3000)]
    run(world, pull, *(failed(name, WRONG) for name in names[:500]), passed=names[500:])
    run(world, pull, *(failed(name, WRONG) for name in names), platform="cuda")
    world.act()
    (body,) = github.said(pull["number"])
    assert "and 2,999 more tests on `rocm` and 1 more platform" in body
    assert len(body) < 3000
