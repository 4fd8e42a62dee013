"""The order of incidents, and how namesakes are told apart."""

from dataclasses import replace

from tests.support.incidents import HELPER, PRICE, STOCK, play
from tests.support.timeline import NOISE, failed


def test_the_order_is_by_red_jobs_and_blocked_pull_requests_and_then_by_tests(ci):
    records = {
        "a.py::test_skipped_now": ("FFFFFFss", STOCK),
        "a.py::test_retried": (".R.R.R.R", replace(NOISE, function="retried")),
        "a.py::test_few": (".....FFF", replace(PRICE, file="few.py", message="few")),
        "a.py::test_many[0]": (".....FFF", PRICE),
        "a.py::test_many[1]": (".....FFF", PRICE),
        "a.py::test_often": ("F.F.F.F.", NOISE),
    }
    order = [incident.subject for incident in play(ci, records)]
    assert order == ["test_often", "test_many (2 cases)", "test_few", "test_retried", "test_skipped_now"]
    for number in range(5):
        ci.add({"results": (failed("a.py::test_retried", records["a.py::test_retried"][1]),)}, pr=number + 1)
    first = ci.assessment().incidents[0]
    assert (first.subject, first.cost.red_jobs, first.cost.blocked_pulls) == ("test_retried", 0, 5)


def test_namesakes_get_titles_and_ids_of_their_own(ci):
    incidents = play(ci, {"a.py::A::test_x": ("FFF", HELPER), "a.py::B::test_x": ("FFF", HELPER)})
    assert [one.subject for one in incidents] == ["A::test_x", "B::test_x"]
    assert len({one.id for one in incidents}) == 2
