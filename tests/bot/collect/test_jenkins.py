from datetime import UTC, datetime, timedelta

import pytest

from bot.collect.run import collect
from bot.settings.load import Settings
from tests.support.jenkins import FakeBuild, FakeStage, Jenkins, checkout, suite
from tests.support.logs import junit_xml, pytest_log, sha
from tests.support.standin import Reply

GREEN, RED = pytest_log(), pytest_log(passed=(), failed=["test_a"])
STARTS = "[Pipeline] { (Branch: linux)\n[Pipeline] { (Branch: mac)\n"


def parallel_stages():
    inner = [FakeStage("21", "compile", "done"), FakeStage("22", "unit", GREEN)]
    branches = [
        FakeStage("19", "linux", RED, "PARALLEL", "FAILURE"),
        FakeStage("20", "mac", "", "PARALLEL", children=inner),
    ]
    return [FakeStage("5", "Checkout", "ok"), FakeStage("11", "Test", children=branches), FakeStage("35", "Docs", "ok")]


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


def test_a_job_that_was_made_again_has_its_builds_read_once_each(jenkins, collector):
    jenkins.add_build("shop", RED)
    collector(jenkins.link("shop"))
    jenkins.add_job("shop").builds.clear()
    jenkins.add_build("shop", GREEN)
    assert [collector(jenkins.link("shop")).jobs for _ in range(2)] == [1, 0]
    assert [job.conclusion for job in collector.jobs] == ["failure", "success"] and not collector.gaps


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


@pytest.mark.parametrize(
    ("job", "others", "repository", "commit"),
    [
        ("shop", "git@git.invalid:acme/tools.git", None, sha("own")),
        ("nightly", "https://git.invalid/acme/jenkins-shared-library", None, sha("own")),
        ("nightly", "https://git.invalid/other/shop.git", "acme/shop", sha("own")),
        ("nightly", "https://git.invalid/acme/tools.git", None, None),
    ],
)
def test_the_right_commit_among_several_checkouts(jenkins, collector, job, others, repository, commit):
    own = checkout("git@git.invalid:acme/shop.git", sha("own"))
    jenkins.add_build(job, GREEN, actions=[checkout(others, sha("other")), {}, own, checkout(others, sha("other"))])
    summary = collector(jenkins.link(job), repository=repository)
    assert collector.jobs[0].commit == commit
    assert bool(summary.warnings) == (commit is None)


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


def test_all_five_statuses_and_one_result_with_the_console(jenkins, collector):
    statuses = {"test_a": "FAILED", "test_b": "REGRESSION", "test_c": "FIXED", "test_d": "PASSED", "test_e": "SKIPPED"}
    jenkins.add_build("shop", RED, suites=[suite(statuses, ["Test"])])
    collector(jenkins.link("shop"))
    assert {key: verdict[1:] for key, verdict in collector.verdicts.items()} == {
        ("test_a", "shop"): (1, 1),
        ("test_b", "shop"): (1, 1),
    }
    report = next(file for file in collector.history.snapshot().jobs[0].files if file.name == "test report")
    assert (len(report.passed), len(report.skipped), report.results[0].failures[0].signature.line) == (2, 1, 7)


def test_archived_junit_files_stand_in_for_a_report(jenkins, collector):
    jenkins.add_build("shop", "quiet", artifacts={"out/a b.xml": junit_xml(), "pom.xml": "<project/>", "x.bin": "x"})
    collector(jenkins.link("shop"))
    assert collector.files == {(1, "shop"): ["console", "out/a b.xml"]}


def test_matrix_configurations_are_platforms_and_inherited_runs_are_left_out(jenkins, collector):
    jenkins.add_job("m", "hudson.matrix.MatrixProject")
    now = datetime.now(UTC)
    first = {"os=linux": FakeBuild(1, now, RED, "FAILURE"), "os=mac": FakeBuild(1, now, GREEN)}
    jenkins.add_build("m", "Triggering", runs=first)
    second = FakeBuild(2, now, "quiet", suites=[suite({"test_a": "FAILED"})])
    jenkins.add_build("m", "Triggering", runs=first | {"os=linux": second})
    jenkins.fail("os=linux/2/testReport", 404)
    collector(jenkins.link("m"))
    assert [(job.run, job.platform, job.conclusion) for job in collector.jobs] == [
        ("m#1", "os=linux", "failure"),
        ("m#1", "os=mac", "success"),
        ("m#2", "os=linux", "success"),
    ]
    assert collector.verdicts[("test_a", "os=linux")][1:] == (2, 2)


class TestParallelStages:
    SUITES = (suite({"test_a": "FAILED"}, ["linux", "Test"]), suite({"test_a": "PASSED"}, ["unit", "mac", "Test"]))

    @pytest.mark.parametrize("plugin", ["stages", "pipeline-overview", "blue"])
    def test_with_a_plugin_each_is_a_platform_with_its_own_log(self, jenkins, collector, plugin):
        jenkins.plugins = {plugin, "wfapi"}
        jenkins.add_folder("shop", multibranch=True)
        jenkins.add_build("shop/fix%2Fa", RED + GREEN, stages=parallel_stages(), suites=list(self.SUITES))
        collector(jenkins.link("shop"))
        assert collector.files == {
            (1, "linux"): ["stage 19", "test report"],
            (1, "mac"): ["stage 20", "stage 21", "stage 22", "test report"],
        }
        assert [job.conclusion for job in collector.jobs] == ["failure", "success"]
        assert not jenkins.asked("consoleText|wfapi")

    def test_a_branch_s_own_steps_are_read_beside_its_stages(self, jenkins, collector):
        jenkins.plugins = {"stages"}
        branch = FakeStage("19", "linux", RED, "PARALLEL", "FAILURE", [FakeStage("21", "compile", "done")])
        jenkins.add_build("shop", stages=[FakeStage("11", "Test", children=[branch])])
        collector(jenkins.link("shop"))
        assert collector.verdicts == {("test_a", "linux"): ("suspect", 1, 1)}
        assert [job.conclusion for job in collector.jobs] == ["failure"]

    def test_blue_ocean_s_list_is_read_to_its_end(self, jenkins, collector):
        jenkins.plugins = {"blue"}
        skipped = [FakeStage(str(100 + number), "Skipped", result="NOT_BUILT") for number in range(193)]
        jenkins.add_build("shop", stages=skipped + parallel_stages())
        collector(jenkins.link("shop"))
        assert [job.platform for job in collector.jobs] == ["linux", "mac"]
        assert [each.query["start"] for each in jenkins.asked("/nodes/$")] == ["0", "100", "200"]

    def test_a_log_that_is_still_being_written_is_read_later(self, jenkins, collector):
        jenkins.plugins = {"blue"}
        jenkins.add_build("shop", stages=parallel_stages())
        jenkins.fail("/19/log", Reply("the start", headers={"X-More-Data": "true"}), times=1)
        assert collector(jenkins.link("shop")).jobs == 0
        assert collector(jenkins.link("shop")).jobs == 2

    def test_without_one_the_test_report_tells_them_apart(self, jenkins, collector):
        jenkins.plugins = {"wfapi"}
        for _ in range(2):
            jenkins.add_build("shop", STARTS + RED + GREEN, suites=list(self.SUITES))
        collector(jenkins.link("shop"), downloads=1)
        assert collector.files == {(1, "linux"): ["test report"], (1, "mac"): ["test report"]}
        assert (len(jenkins.asked("stages/tree")), jenkins.asked("wfapi")) == (1, [])

    def test_one_test_in_two_top_level_blocks_is_not_a_retry(self, jenkins, collector):
        jenkins.add_build("shop", suites=[suite({"test_a": "FAILED"}, ["gpu"]), suite({"test_a": "PASSED"}, ["cpu"])])
        collector(jenkins.link("shop"))
        assert collector.verdicts == {("test_a", "gpu"): ("suspect", 1, 1)}

    def test_an_old_log_s_prefixes_tell_them_apart(self, jenkins, collector):
        lines = [f"[Pipeline] [{name}] {{ (Branch: {name})" for name in ("linux", "mac")]
        logs = {"linux": RED.splitlines(), "mac": GREEN.splitlines()}
        lines += [f"[{name}] {log[n]}" for n in range(20) for name, log in logs.items() if n < len(log)]
        jenkins.add_build("shop", "".join(f"[2026-03-01T10:15:02.123Z] {line}\n" for line in lines))
        collector(jenkins.link("shop"))
        assert [job.platform for job in collector.jobs] == ["linux", "mac"]
        assert collector.verdicts == {("test_a", "linux"): ("suspect", 1, 1)}

    def test_where_nothing_does_a_failure_on_one_and_a_pass_on_another_is_no_flake(self, jenkins, collector):
        jenkins.add_build("shop", STARTS + RED + GREEN)
        assert "Pipeline Graph View" in collector(jenkins.link("shop")).warnings[0]
        assert collector.verdicts[("test_a", "shop")][0] == "suspect"


class TestAccess:
    def test_anonymous(self, serving, collector, monkeypatch):
        jenkins = serving(Jenkins(anonymous=True))
        monkeypatch.delenv("JENKINS_USER")
        monkeypatch.delenv("JENKINS_TOKEN")
        jenkins.add_build("shop", GREEN)
        assert collector(jenkins.link("shop")).jobs == 1

    def test_credentials_go_only_to_their_own_server(self, jenkins, collector):
        with Jenkins() as other:
            other.add_build("shop", GREEN)
            assert f"Set JENKINS_URL={other.url}" in collector(other.link("shop"), errors=True).errors[0]
        assert [each.headers["Authorization"] for each in other.requests] == [None]

    def test_the_settings_alone_cannot_choose_where_they_go(self, jenkins, collector, monkeypatch):
        monkeypatch.delenv("JENKINS_URL")
        summary = collect(Settings(collect={"jenkins": [jenkins.link("shop")]}), collector.history)
        assert "Set JENKINS_URL" in summary.errors[0]
        assert [each.headers["Authorization"] for each in jenkins.requests] == [None]

    def test_with_two_servers_and_no_jenkins_url_neither_gets_them(self, jenkins, collector, monkeypatch):
        monkeypatch.delenv("JENKINS_URL")
        with Jenkins() as other:
            collector(jenkins.link("shop"), other.link("shop"), errors=True)
        assert [each.headers["Authorization"] for each in jenkins.requests + other.requests] == [None, None]

    @pytest.mark.parametrize(
        ("how", "words"), [(401, "JENKINS_TOKEN"), (404, "Check the job's URL"), ("login", "log in")]
    )
    def test_a_refusal_says_what_to_do(self, jenkins, collector, how, words):
        jenkins.fail("", how)
        assert words in collector(jenkins.link("shop"), errors=True).errors[0]

    def test_a_password_in_the_url_is_refused_and_not_repeated(self, jenkins, collector):
        summary = collector(jenkins.link("shop").replace("//", "//me:hunter2@"), errors=True)
        assert "take the password out" in summary.errors[0]
        assert "hunter2" not in repr(summary)
