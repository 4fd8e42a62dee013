from contextlib import suppress
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.errors import UserError
from collectors.sources.jenkins.addresses import JobAddress, parse_jenkins_link
from collectors.sources.links import ActionsLink, access_for_link, parse_actions_link, read_link
from tests.support.actions import Actions
from tests.support.jenkins import FakeStage
from tests.support.logs import junit_xml, pytest_log
from tests.support.standin import Reply

GREEN, RED = pytest_log(), pytest_log(passed=(), failed=["test_a"])
BLUE, REST = "/blue/organizations/jenkins", "/blue/rest/organizations/jenkins/pipelines"


@pytest.mark.parametrize(
    ("path", "numbers"),
    [
        ("/acme/shop/actions/runs/5", (5, None, None)),
        ("/acme/shop/actions/runs/5/attempts/2?pr=7", (5, 2, None)),
        ("/acme/shop/actions/runs/5/job/9#step:4:120", (5, None, 9)),
        ("/acme/shop/runs/9?check_suite_focus=true", (None, None, 9)),
        ("/acme/shop/pull/7/checks?sha=abc&check_run_id=9", (None, None, 9)),
        ("/acme/shop/commit/abc123/checks/9/logs", (None, None, 9)),
        ("/api/v3/repos/acme/shop/actions/jobs/9/logs", (None, None, 9)),
    ],
)
def test_actions_links(path, numbers):
    assert parse_actions_link(f"https://github.com{path}") == ActionsLink("acme/shop", *numbers)


@pytest.mark.parametrize(
    ("path", "names", "build", "node"),
    [
        ("/job/shop/41/console", ("shop",), "41", None),
        ("/view/All/job/team/job/shop/job/fix%252Fa/41/testReport/", ("team", "shop", "fix%2Fa"), "41", None),
        ("/job/shop/view/change-requests/job/PR-7/lastBuild", ("shop", "PR-7"), "lastBuild", None),
        ("/job/shop/41/stages/?selected-node=19", ("shop",), "41", "19"),
        ("/job/shop/41/execution/node/19/wfapi/log", ("shop",), "41", "19"),
        ("/job/2024/", ("2024",), None, None),
        (f"{BLUE}/tvm/detail/PR-1/2/pipeline", ("tvm", "PR-1"), "2", None),
        (f"{BLUE}/team%2Ftvm/detail/fix%2Fa/2/pipeline/19", ("team", "tvm", "fix%2Fa"), "2", "19"),
        (f"{BLUE}/team%2Fshop/detail/shop/2/tests", ("team", "shop"), "2", None),
        (f"{REST}/tvm/branches/master/runs/5/nodes/19/steps/27/log/?start=0", ("tvm", "master"), "5", "19"),
        (f"{REST}/team/pipelines/tvm/branches/fix%252Fa/runs/5/log/", ("team", "tvm", "fix%2Fa"), "5", None),
    ],
)
def test_jenkins_links(path, names, build, node):
    link = parse_jenkins_link(f"https://ci.invalid/jenkins{path}")
    assert (link.job, link.build, link.node) == (JobAddress("https://ci.invalid/jenkins", names), build, node)


@given(st.lists(st.text("ab7 %#?=é", min_size=1, max_size=6), min_size=1, max_size=3))
def test_any_job_s_address_reads_back(names):
    address = JobAddress("https://ci.invalid", tuple(names))
    assert parse_jenkins_link(f"{address.url}/3/").job == address


@given(st.lists(st.sampled_from(["/job", "/", "a", "1", "[", ":", "@", "%", "?", BLUE, REST, "/actions/runs/"])))
def test_a_mangled_link_is_at_worst_a_user_error(pieces):
    url = "https://" + "".join(pieces)
    with suppress(UserError):
        parse_actions_link(url)
        if link := parse_jenkins_link(url):
            assert url.startswith(link.job.root)


@pytest.mark.parametrize(
    ("configured", "host", "api", "has_token"),
    [
        ("", "github.com", "https://api.github.com", True),
        ("", "git.invalid", "https://git.invalid/api/v3", False),
        ("https://git.invalid/api/v3", "git.invalid", "https://git.invalid/api/v3", True),
        ("https://git.invalid/api/v3", "github.com", "https://api.github.com", False),
        ("https://api.acme.ghe.com", "acme.ghe.com", "https://api.acme.ghe.com", True),
    ],
)
def test_the_token_is_only_for_the_server_that_it_was_set_for(monkeypatch, configured, host, api, has_token):
    monkeypatch.setenv("GITHUB_API_URL", configured)
    monkeypatch.setenv("GITHUB_TOKEN", "token")
    access = access_for_link(f"https://{host}/acme/shop/actions/runs/5", "acme/shop")  # which sends nothing
    assert (access.api_url, bool(access.token())) == (api, has_token)


@pytest.mark.slow
def test_a_run_an_attempt_and_a_job_give_what_collect_stores(github, collector):
    run = github.add_run({"linux 1/2": RED, "mac": GREEN})
    github.add_artifact(run, "junit-mac", {"r.xml": junit_xml()})
    github.rerun(run, {"linux 1/2": GREEN})
    collector()

    def read(url):
        return [(job.attempt, job.name, len(reports)) for job, reports in read_link(url)]

    assert [job for job, _ in read_link(github.link(run))] == collector.jobs
    assert read(github.link(run) + "/attempts/2") == [(2, "linux 1/2", 1)]
    assert read(github.link(run, run.attempts[0][0])) == [(1, "linux 1/2", 1)]
    carried_over = run.attempts[1][0]
    assert read(f"{github.origin}/acme/shop/runs/{carried_over.id}") == [(1, "mac", 2)]


def test_a_link_to_another_server_is_read_without_the_token(github):
    with Actions(enterprise=True) as other, pytest.raises(UserError, match=f"Set GITHUB_API_URL={other.url}"):
        read_link(other.link(other.add_run({"test": GREEN})))
    assert {request.headers["Authorization"] for request in other.requests} == {None}


def test_a_link_with_nothing_behind_it_says_why(github, jenkins):
    jenkins.add_build("shop", building=True)
    reasons = {
        github.link(github.add_run({"test": 410})): "expired",
        f"{github.origin}/acme/shop/actions/runs/1": "Check the link",
        jenkins.link("shop"): "collect --jenkins",
        jenkins.link("shop") + "/1": "still running",
        jenkins.link("shop") + "/2": "may have been deleted",
    }
    for url, words in reasons.items():
        with pytest.raises(UserError, match=words):
            read_link(url)


@pytest.mark.slow
@pytest.mark.parametrize("plugins", [{"blue"}, set()])
def test_a_blue_ocean_link_gives_what_collect_stores(jenkins, collector, plugins):
    jenkins.plugins = plugins
    jenkins.add_folder("tvm", multibranch=True)
    branches = [FakeStage("19", "gpu", RED, "PARALLEL"), FakeStage("20", "cpu", GREEN, "PARALLEL")]
    jenkins.add_build("tvm/fix%2Fa", RED, stages=[FakeStage("11", "Test", children=branches)])
    collector(jenkins.link("tvm"))
    branch = quote("fix/a", safe="")
    for path in (
        f"{BLUE}/tvm/detail/{branch}/1/pipeline/19",
        f"{REST}/tvm/branches/{quote(branch)}/runs/1/nodes/19/log/",
    ):
        ((job, (report,)),) = read_link(jenkins.url + path)
        assert job == collector.jobs[-1]
        assert (job.platform, report.results[0].test) == ("gpu" if plugins else "tvm", "tests/test_shop.py::test_a")


def test_any_other_link_is_read_as_a_log_without_credentials(github):
    github.fail("/raw.txt", Reply(RED))
    ((job, (report,)),) = read_link(f"{github.origin}/raw.txt?signature=secret")
    assert (job.url, len(report.results)) == (f"{github.origin}/raw.txt", 1)
    assert github.requests[0].headers["Authorization"] is None


@pytest.mark.slow
def test_parse_and_ingest_take_links_and_collect_does_not_fetch_them_again(github, flakewarden, collector):
    run = github.add_run({"test": RED})
    assert flakewarden.json("parse", github.link(run, run.attempts[0][0]))["totals"]["failed"] == 1
    flakewarden("ingest", github.link(run), FLAKEWARDEN_DB="history.db")
    assert (collector().jobs, len(collector.jobs)) == (0, 1)
    assert len(github.asked("/logs")) == 2
