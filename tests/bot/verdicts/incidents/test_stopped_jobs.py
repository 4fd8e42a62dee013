"""Jobs that no longer get through their tests."""

import pytest

from collectors.records import Flaw, Problem


@pytest.mark.parametrize(
    ("problem", "facts", "titles"),
    [
        (Problem(Flaw.COLLECTION_ERROR, "could not collect a.py: no torch"), {}, ["no torch"]),
        (Problem(Flaw.CUT_SHORT, "pytest never printed its closing line; it was in a.py"), {}, ["closing line"]),
        (Problem(Flaw.STOPPED_EARLY, "pytest stopped early: an internal error"), {}, ["internal error"]),
        (Problem(Flaw.NO_TESTS, "no test results were found"), {"conclusion": "failure"}, ["were found"]),
        (Problem(Flaw.NO_TESTS, "no test results were found"), {"conclusion": "success"}, []),
        (Problem(Flaw.CUT_SHORT, "pytest never printed its closing line"), {"conclusion": "cancelled"}, []),
    ],
)
def test_a_job_that_keeps_not_finishing_is_an_incident_until_it_does(ci, problem, facts, titles):
    ci.play("..")
    for _ in range(3):
        assert ci.assessment().incidents == []
        ci.add({"problems": (problem,)}, **facts)
    incidents = ci.assessment().incidents
    assert [one.what[-len(title) :] for one, title in zip(incidents, titles, strict=True)] == titles
    assert all(one.onset.last_good.commit == "commit2" for one in incidents)
    assert ci.play(".").assessment().incidents == []
