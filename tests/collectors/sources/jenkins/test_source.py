from datetime import UTC, datetime, timedelta

import pytest

from tests.support.jenkins import Jenkins, checkout
from tests.support.logs import pytest_log, sha

pytestmark = pytest.mark.slow


GREEN, RED = pytest_log(), pytest_log(passed=(), failed=["test_a"])


def test_a_job_s_url_gives_verdicts(jenkins, flakewarden, collector):
    jenkins.add_job("shop", "hudson.model.FreeStyleProject")
    jenkins.add_build("shop", RED, commit=sha(1))
    jenkins.add_build("shop", GREEN, commit=sha(1))
    flakewarden("collect", "--jenkins", jenkins.link("shop") + "/", JENKINS_URL="", FLAKEWARDEN_DB="history.db")
    assert collector.verdicts == {("test_a", "shop"): ("flaky", 2, 1)}
    assert not jenkins.asked("stages|blue")


def test_a_build_has_all_its_facts_and_links_to_the_configured_root(jenkins, collector):
    build = jenkins.add_build("shop", RED, commit=sha(1))
    collector(jenkins.link("shop"))
    (job,) = collector.jobs
    assert (job.key, job.commit, job.branch, job.seconds) == (("shop#1", 1, "shop", "shop"), sha(1), "main", 90)
    assert (job.url, job.source, job.source_id) == (jenkins.link("shop") + "/1/", jenkins.link("shop"), "1")
    assert (job.conclusion, job.time.replace(microsecond=0)) == ("failure", build.time.replace(microsecond=0))


def test_builds_past_the_first_hundred_but_not_past_the_window(jenkins, collector):
    for _ in range(150):
        jenkins.add_build("shop", time=datetime.now(UTC) - timedelta(days=40))
    jenkins.add_build("shop", GREEN)
    for _ in range(110):
        jenkins.add_build("shop", result="NOT_BUILT")
    collector(jenkins.link("shop"))
    assert [job.run for job in collector.jobs] == ["shop#151"]
    jenkins.requests.clear()
    collector(jenkins.link("shop"))
    assert len(jenkins.requests) == 3


def test_a_build_that_starts_between_two_pages_repeats_none(serving, collector):
    class Busy(Jenkins):
        def answer(self, request):
            if "{100," in request.query.get("tree", ""):
                self.add_build("shop", result="NOT_BUILT")
            return super().answer(request)

    jenkins = serving(Busy())
    for number in range(101):
        jenkins.add_build("shop", GREEN, result="SUCCESS" if number < 2 else "NOT_BUILT")
    assert collector(jenkins.link("shop")).sources[0].listed == 2
    assert len(jenkins.asked("consoleText")) == 2


def test_a_running_build_waits_though_it_has_a_result(jenkins, collector):
    build = jenkins.add_build("shop", RED, result="UNSTABLE", building=True)
    collector(jenkins.link("shop"))
    assert (collector.jobs, collector.gaps) == ([], {("shop#1", "*"): "still running"})
    build.building = False
    collector(jenkins.link("shop"))
    assert (len(collector.jobs), collector.gaps) == (1, {})


def test_a_pull_request_is_untrusted_though_its_job_and_branch_do_not_say_that_it_is_one(jenkins, collector):
    bare = [checkout("https://git.invalid/acme/shop.git", sha(1), None)]
    jenkins.add_build("shop", RED, actions=bare, parameters={"ghprbPullId": "7", "ghprbActualCommit": sha(1)})
    jenkins.add_build("shop", RED, actions=[*bare, {"revision": {"pullHash": sha(2)}}])
    jenkins.add_build("shop", RED, actions=bare, parameters={"ghprbPullId": "", "ghprbActualCommit": ""})
    collector(jenkins.link("shop"))
    assert [(job.pr, job.head, job.fork) for job in collector.jobs] == [
        (7, sha(1), True),
        (None, sha(2), True),
        (None, None, False),
    ]
