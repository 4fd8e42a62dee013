import pytest

from tests.support.jenkins import checkout
from tests.support.logs import pytest_log, sha

pytestmark = pytest.mark.slow


GREEN, RED = pytest_log(), pytest_log(passed=(), failed=["test_a"])


class TestMultibranch:
    @pytest.fixture(autouse=True)
    def project(self, jenkins):
        jenkins.add_folder("team")
        jenkins.add_folder("team/shop", multibranch=True)
        jenkins.add_build("team/shop/main", GREEN, actions=[{"revision": {"hash": sha("main")}}])
        jenkins.add_build("team/shop/fix%2Fa", GREEN, commit=sha("fix"))
        merge = checkout("https://git.invalid/acme/shop.git", sha("merge"), "PR-7")
        jenkins.add_build("team/shop/PR-7-merge", RED, actions=[{"revision": {"pullHash": sha("head")}}, merge])
        jenkins.add_build("team/flakewarden-trial", RED)
        jenkins.add_build("team/renamed-trial", RED, parameters={"FLAKEWARDEN_REQUEST": "{}"})

    def test_in_a_folder_all_branches_are_one_platform_and_trials_are_not_ci(self, jenkins, collector):
        collector(jenkins.link("team"))
        assert [(job.platform, job.branch, job.commit, job.pr, job.head, job.fork) for job in collector.jobs] == [
            ("shop", "main", sha("main"), None, None, False),
            ("shop", "fix/a", sha("fix"), None, None, False),
            ("shop", "PR-7-merge", sha("merge"), 7, sha("head"), True),
        ]
        assert jenkins.asked("/job/fix%252Fa/1/consoleText")
        assert collector.gaps == {}

    def test_one_branch_s_url_gives_the_same_job(self, jenkins, collector):
        collector(jenkins.link("team/shop/main"))
        assert collector(jenkins.link("team/shop")).files == 2
        assert len(collector.jobs) == 3

    def test_settings_choose_branches_and_trust(self, jenkins, collector):
        collector(jenkins.link("team"), branches=["fix/*"], trust_jenkins_pull_requests=True)
        assert [(job.branch, job.fork) for job in collector.jobs] == [("fix/a", False), ("PR-7-merge", False)]

    @pytest.mark.parametrize("path", ["main/api/json", "main/1/consoleText"])
    def test_one_bad_branch_does_not_stop_the_rest(self, jenkins, collector, path):
        jenkins.fail(path, 500, times=3)
        assert "500" in collector(jenkins.link("team/shop")).warnings[0]
        assert len(collector.jobs) == 2
        collector(jenkins.link("team/shop"))
        assert (len(collector.jobs), collector.gaps) == (3, {})
