from datetime import UTC, datetime

import pytest

from tests.support.jenkins import FakeBuild, FakeStage, suite
from tests.support.logs import junit_xml, pytest_log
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

    @pytest.mark.parametrize("plugin", ["stages", "pipeline-overview", "pipeline-console", "blue"])
    def test_with_a_plugin_each_is_a_platform_with_its_own_log(self, jenkins, collector, plugin):
        jenkins.plugins = {plugin, "wfapi"}
        jenkins.add_folder("shop", multibranch=True)
        jenkins.add_build("shop/fix%2Fa", RED + GREEN, stages=parallel_stages(), suites=list(self.SUITES))
        collector(jenkins.link("shop"))
        inner_logs = [] if plugin == "blue" else ["stage 21", "stage 22"]  # Blue Ocean has them in the branch's
        assert collector.files == {
            (1, "linux"): ["stage 19", "test report"],
            (1, "mac"): ["stage 20", *inner_logs, "test report"],
        }
        assert [(job.conclusion, job.seconds) for job in collector.jobs] == [("failure", 1), ("success", 2)]
        assert collector.flaws == {"linux": set(), "mac": set()}
        assert not jenkins.asked("consoleText|wfapi")

    def test_a_branch_s_own_steps_are_read_beside_its_stages(self, jenkins, collector):
        jenkins.plugins = {"stages"}
        branch = FakeStage("19", "linux", RED, "PARALLEL", "FAILURE", [FakeStage("21", "compile", "done")])
        jenkins.add_build("shop", stages=[FakeStage("11", "Test", children=[branch])])
        collector(jenkins.link("shop"))
        assert collector.verdicts == {("test_a", "linux"): ("suspect", 1, 1)}
        assert [job.conclusion for job in collector.jobs] == ["failure"]

    def test_a_set_up_stage_does_not_spoil_a_log_of_dots(self, jenkins, collector):
        jenkins.plugins = {"stages"}
        green = ".. [100%]\n60 passed in 0.12s\n"
        red = "F. [100%]\n=== short test summary info ===\nFAILED t.py::test_a\n1 failed, 59 passed in 0.12s\n"
        for log, result in ((red, "FAILURE"), (green, "SUCCESS"), (green, "SUCCESS")):
            inner = [FakeStage("21", "Setup", "Installed"), FakeStage("22", "unit", log, result=result)]
            branch = FakeStage("19", "linux", "", "PARALLEL", result, inner)
            jenkins.add_build("shop", result=result, stages=[FakeStage("11", "Test", children=[branch])])
        assert collector(jenkins.link("shop")).warnings == []
        assert (collector.verdicts["test_a", "linux"][1:], collector.status_warnings) == ((3, 1), [])

    def test_a_stage_whose_log_is_gone_counts_against_its_branch(self, jenkins, collector):
        jenkins.plugins = {"stages"}
        stages = parallel_stages()
        stages[1].children[1].children[0].log = Reply(status=404)
        jenkins.add_build("shop", stages=stages)
        collector(jenkins.link("shop"))
        assert collector.flaws == {"linux": set(), "mac": {"unreadable"}}

    def test_a_run_that_died_outside_the_branches_is_kept(self, jenkins, collector):
        jenkins.plugins = {"stages"}
        died = FakeStage("40", "Smoke", "".join(GREEN.splitlines(keepends=True)[:2]), result="FAILURE")
        jenkins.add_build("shop", result="FAILURE", stages=[*parallel_stages(), died])
        collector(jenkins.link("shop"))
        assert "cut_short" in collector.flaws["shop"]

    def test_blue_ocean_s_stage_after_a_lone_branch_is_read(self, jenkins, collector):
        jenkins.plugins = {"blue"}
        build = FakeStage("11", "Build", children=[FakeStage("19", "linux", "done", "PARALLEL")])
        jenkins.add_build("shop", stages=[build, FakeStage("30", "Test", RED, result="FAILURE")])
        collector(jenkins.link("shop"))
        assert [test for test, _ in collector.verdicts] == ["test_a"]

    @pytest.mark.parametrize(
        ("path", "how"),
        [("/nodes/$", 500), ("/blue/", 403), ("/blue/", "login"), ("/nodes/$", Reply([1])), ("/log/", 500)],
    )
    def test_a_plugin_that_fails_is_done_without(self, jenkins, collector, path, how):
        jenkins.plugins = {"blue"}
        jenkins.add_build("shop", STARTS + RED + GREEN, stages=parallel_stages(), suites=list(self.SUITES))
        jenkins.fail(path, how)
        (warning,) = collector(jenkins.link("shop")).warnings
        assert "without" in warning
        assert (collector.verdicts, collector.gaps) == ({("test_a", "linux"): ("suspect", 1, 1)}, {})

    def test_a_plugin_that_failed_once_is_asked_again(self, jenkins, collector):
        jenkins.plugins = {"blue"}
        for _ in range(2):
            jenkins.add_build("shop", GREEN, stages=parallel_stages())
        jenkins.fail("/runs/2/nodes/", 500)
        collector(jenkins.link("shop"), downloads=1)
        assert [job.name for job in collector.jobs] == ["linux", "mac", "shop"]

    def test_one_branch_s_failure_is_not_held_against_another(self, jenkins, collector):
        jenkins.add_build("shop", STARTS + RED + GREEN, suites=list(self.SUITES))
        assert collector(jenkins.link("shop")).warnings == []
        assert [job.conclusion for job in collector.jobs] == ["failure", None]

    def test_blue_ocean_s_list_is_read_to_its_end(self, jenkins, collector):
        jenkins.plugins = {"blue"}
        skipped = [FakeStage(str(100 + number), "Skipped", result="NOT_BUILT") for number in range(193)]
        jenkins.add_build("shop", stages=skipped + parallel_stages())
        collector(jenkins.link("shop"))
        assert [job.platform for job in collector.jobs] == ["linux", "mac"]
        assert [request.query["start"] for request in jenkins.asked("/nodes/$")] == ["0", "100", "200"]

    @pytest.mark.slow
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
