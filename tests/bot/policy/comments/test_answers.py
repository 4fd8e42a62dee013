import re
from dataclasses import replace

import pytest

from collectors.records import Kind
from tests.support.bot_pulls import WRONG, run
from tests.support.timeline import NOISE, OTHER, TEST, failed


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


def test_its_own_flakiness_is_no_excuse(world, github, pull):
    world.play("....")
    run(world, pull, failed(passes=1))
    run(world, pull, failed())
    world.act()
    assert sections(github.said(pull["number"])[0]) == {"New here": [TEST]}
