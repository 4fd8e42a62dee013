from tests.support.actions import MINUTE
from tests.support.logs import junit_xml, pytest_log, sha

GREEN, RED = pytest_log(), pytest_log(passed=(), failed=["test_a"])


def merged(merge, head, log):
    return f"HEAD is now at {merge[:7]} Merge {head} into {sha('base')}\n{log}"


class TestArtifacts:
    def test_a_log_and_its_junit_file_give_one_result(self, github, collector):
        run = github.add_run({"test (py3.11)": RED, "test (py3.12)": GREEN, "build": "done"})
        github.add_artifact(run, "junit-py311", {"out/r.xml": junit_xml((), ["test_a"]), "copy.log": RED})
        github.add_artifact(run, "junit-py312", {"r.xml": junit_xml(), "coverage.xml": "<coverage/>"})
        github.add_artifact(run, "wheels", {"a.xml": junit_xml()})
        collector()
        assert collector.files == {
            (1, "build"): ["log"],
            (1, "test (py3.11)"): ["junit-py311/out/r.xml", "log"],
            (1, "test (py3.12)"): ["junit-py312/r.xml", "log"],
        }
        assert collector.verdicts[("test_a", "test (py3.11)")][1:] == (1, 1)
        assert len(github.asked("/zip")) == 2

    def test_the_log_says_which_is_its_own(self, github, collector):
        run = github.add_run({"linux": GREEN, "results": GREEN})
        artifact = github.add_artifact(run, "results", {"r.xml": junit_xml()})
        run.attempts[0][0].log += f"Artifact results has been uploaded! Artifact ID is {artifact.id}\n"
        collector()
        assert collector.files == {(1, "linux"): ["log", "results/r.xml"], (1, "results"): ["log"]}

    def test_two_with_one_name_go_to_their_own_attempts(self, github, collector):
        run = github.add_run({"test": ("quiet", "failure")})
        github.add_artifact(run, "junit", {"first.xml": junit_xml((), ["test_a"])})
        github.rerun(run, {"test": "quiet"})
        github.add_artifact(run, "junit", {"second.xml": junit_xml()})
        collector()
        assert collector.files == {(1, "test"): ["junit/first.xml", "log"], (2, "test"): ["junit/second.xml", "log"]}
        assert collector.verdicts == {("test_a", "test"): ("flaky", 2, 1)}

    def test_one_file_can_come_with_no_zip_around_it(self, github, collector):
        run = github.add_run({"test": ("quiet", "failure")})
        github.add_artifact(run, "junit.xml", {}).content = junit_xml((), ["test_a"]).encode()
        github.add_artifact(run, "report.html", {}).content = b"<!DOCTYPE html><p>1 failed"
        assert collector().warnings == []
        assert (collector.verdicts, collector.gaps) == ({("test_a", "test"): ("suspect", 1, 1)}, {})

    def test_a_job_that_gathers_the_others_files_has_not_run_their_tests(self, github, collector):
        run, red = github.add_run({"linux": ("quiet", "failure")}), junit_xml((), ["test_a"])
        run.attempts[0] += github.make_jobs({"gather": "quiet"}, run.created + 3 * MINUTE)
        github.add_artifact(run, "junit-gather", {"linux/r.xml": red}, created=run.created + 4 * MINUTE)
        github.add_artifact(run, "junit-linux", {"r.xml": red})
        collector()
        assert collector.verdicts == {("test_a", "linux"): ("suspect", 1, 1)}

    def test_one_that_fits_two_logs_is_left_out(self, github, collector):
        github.add_artifact(github.add_run({"linux": GREEN, "mac": GREEN}), "junit", {"r.xml": junit_xml()})
        assert "put its job's name in its own" in collector().warnings[0]
        assert collector.files == {(1, "linux"): ["log"], (1, "mac"): ["log"]}

    def test_one_that_fits_two_silent_jobs_stands_alone(self, github, collector):
        github.add_artifact(github.add_run({"a": "quiet", "b": "quiet"}), "junit", {"r.xml": junit_xml()})
        collector()
        assert collector.files[(1, "junit")] == ["junit/r.xml"]

    def test_expired_vanished_and_damaged_ones_cost_only_themselves(self, github, collector):
        run = github.add_run({"test": GREEN})
        github.add_artifact(run, "junit-a", {"r.xml": junit_xml()}).expired = True
        github.fail(f"{github.add_artifact(run, 'junit-b', {'r.xml': junit_xml()}).id}/zip", 410)
        github.add_artifact(run, "junit-c", {}).content = b"PK\x03\x04 and no more"
        assert "junit-c was left out" in collector().warnings[0]
        assert (collector.files, collector.gaps) == ({(1, "test"): ["log"]}, {})

    def test_one_that_failed_joins_its_job_next_time_and_leaves_its_code_alone(self, github, collector):
        facts = {"commit": sha("head"), "event": "pull_request", "pr": 7}
        run = github.add_run({"test": merged(sha(1), sha("head"), GREEN)}, **facts)
        github.add_artifact(run, "junit", {"r.xml": junit_xml()}, created=run.created + MINUTE)
        github.fail("/zip", 503, times=3)
        collector()
        before = collector.jobs
        collector()
        assert (collector.files, collector.gaps) == ({(1, "test"): ["junit/r.xml", "log"]}, {})
        assert (collector.jobs, len(github.asked("/logs"))) == (before, 1)
