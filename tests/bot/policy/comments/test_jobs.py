from dataclasses import replace

import pytest

from collectors.records import Flaw, Problem
from tests.support.bot_pulls import WRONG, run
from tests.support.timeline import TEST, failed

pytestmark = pytest.mark.slow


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
