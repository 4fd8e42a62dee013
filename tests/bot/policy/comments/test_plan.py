import json
import re
from dataclasses import replace

import pytest

from tests.support.bot_pulls import WRONG, run
from tests.support.timeline import OTHER, TEST, failed

pytestmark = pytest.mark.slow


def test_a_first_run_leaves_dormant_pull_requests_alone(world, github, pull):
    run(world, pull, failed())
    world.wait(days=4)
    world.play(".")
    assert world.act() == []
    assert world.act(pull_request=pull["number"]) == ["comment"]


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
