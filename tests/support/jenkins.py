"""A stand-in for Jenkins, under the prefix /jenkins. Its replies' `url` fields name a host that does not exist.

    with Jenkins() as jenkins:
        jenkins.add_folder("shop", multibranch=True)
        jenkins.add_build("shop/main", pytest_log(), commit=sha(1))
        flakewarden("collect", "--jenkins", jenkins.link("shop"), **jenkins.environment)

For trials: `add_trial_job()`, and `on_build = run_trial_on_jenkins(folder)` (tests.support.remote_trials).
"""

import base64
import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from urllib.parse import quote, unquote

from tests.support.logs import sha
from tests.support.standin import LOGIN_PAGE, Reply, StandIn, route

JOB = r"((?:/job/[^/]+)+)"
BUILD = JOB + r"(?:/([^/]+=[^/]+))?/(\d+|lastBuild)"
BLUE = r"/blue/rest/organizations/jenkins/pipelines/(.+)/runs/(\d+)"
ELSEWHERE = "http://jenkins.invalid"
PIPELINE = "org.jenkinsci.plugins.workflow.job.Workflow"
MULTIBRANCH = "org.jenkinsci.plugins.workflow.multibranch.WorkflowMultiBranchProject"
MAVEN = "hudson.maven.MavenModuleSet"
TRIAL_PARAMETERS = [f"FLAKEWARDEN_{name}" for name in ("NONCE", "COMMIT", "PLATFORM", "SHARDS", "REQUEST")]


@dataclass
class FakeStage:
    id: str
    name: str
    log: str = ""
    type: str = "STAGE"
    result: str = "SUCCESS"
    children: list = field(default_factory=list)


@dataclass
class FakeBuild:
    number: int
    time: datetime
    console: str | None = ""
    result: str | None = "SUCCESS"
    building: bool = False
    actions: list = field(default_factory=list)
    parameters: dict = field(default_factory=dict)
    suites: list | None = None
    stages: list = field(default_factory=list)
    artifacts: dict = field(default_factory=dict)
    runs: dict = field(default_factory=dict)  # of a matrix: axes to FakeBuild
    modules: dict = field(default_factory=dict)  # of a Maven job: name to suites, or to None if its build is deleted


@dataclass
class FakeItem:
    kind: str
    builds: dict | None = None  # None for a folder
    parameters: list = field(default_factory=list)
    disabled: bool = False


def checkout(remote, commit, branch="origin/main"):
    revision = {"SHA1": commit, "branch": [{"SHA1": commit, "name": branch}]}
    older = {"origin/old": {"revision": {"SHA1": sha("old")}}}
    data = {"remoteUrls": [remote], "lastBuiltRevision": revision, "buildsByBranchName": older}
    return {"_class": "hudson.plugins.git.util.BuildData", **data}


def suite(statuses, blocks=()):
    """`statuses` maps a test's name to its status. `blocks` are the stages around it, innermost first."""
    cases = []
    for name, status in statuses.items():
        failed = status in ("FAILED", "REGRESSION")
        trace = "\x1b[31mE   assert 3 == 4\x1b[0m\n\ntests/test_shop.py:7: AssertionError" if failed else None
        about = {"errorDetails": "assert 3 == 4" if failed else None, "errorStackTrace": trace, "stdout": "noise"}
        cases.append({"className": "tests.test_shop", "name": name, "status": status, "duration": 0.5, **about})
    return {"name": "pytest", "enclosingBlockNames": list(blocks), "cases": cases}


def with_retries(reported, flaky=0, rerun=0):
    """Gives each case of a suite its further failed tries. The junit plugin exports none of their fields."""
    tries = {"flakyFailures": [{}] * flaky, "rerunFailures": [{}] * rerun}
    return reported | {"cases": [case | tries for case in reported["cases"]]}


def unread_suite(file, case, blocks=()):
    """What the junit plugin makes up for a file that is `[empty]`, or that it `[failed-to-read]`."""
    made_up = {"className": file, "name": case, "status": "FAILED", "errorDetails": "", "errorStackTrace": file}
    return {"name": file, "enclosingBlockNames": list(blocks), "cases": [made_up]}


class Jenkins(StandIn):
    def __init__(self, anonymous=False, plugins=()):
        super().__init__()
        self.url = f"{self.origin}/jenkins"
        self.anonymous = anonymous
        self.plugins = set(plugins)  # of "stages", "pipeline-overview", "pipeline-console", "blue" and "wfapi"
        self.user, self.token, self.password = "warden", "stand-in-api-token", "stand-in-password"
        self.items, self.queue = {}, {}
        self.on_build = None  # called with each build as it starts; without it, builds wait for `start_queued`
        self._epoch = datetime.now(UTC) - timedelta(days=2)
        self._built = 0

    @property
    def environment(self):
        return {"JENKINS_URL": self.url, "JENKINS_USER": self.user, "JENKINS_TOKEN": self.token}

    def link(self, path):
        return self.url + _job_path(path)

    def add_folder(self, path, multibranch=False):
        self.items[path] = FakeItem(MULTIBRANCH if multibranch else "com.cloudbees.hudson.plugins.folder.Folder")

    def add_job(self, path, kind=PIPELINE + "Job", **facts):
        return self.items.setdefault(path, FakeItem(kind, {}, **facts))

    def add_trial_job(self, path="flakewarden-trial"):
        self.add_job(path, parameters=list(TRIAL_PARAMETERS))
        return self.link(path)

    def add_build(self, path, console="", commit=None, time=None, **facts):
        builds = self.add_job(path).builds
        self._built += 1
        facts.setdefault("actions", [checkout("https://git.invalid/acme/shop.git", commit or sha(self._built))])
        facts.setdefault("result", "FAILURE" if "FAILED" in (console or "") else "SUCCESS")
        number = max(builds, default=0) + 1
        builds[number] = FakeBuild(number, time or self._epoch + timedelta(minutes=self._built), console, **facts)
        return builds[number]

    def start_queued(self):
        started = []
        for item in self.queue.values():
            if not item["build"] and not item["cancelled"]:
                facts = {"time": datetime.now(UTC), "parameters": item["values"], "result": None, "building": True}
                item["build"] = self.add_build(item["job"], **facts)
                started.append(item["build"])
        return started

    # What all routes share

    def answer(self, request):
        if not request.path.startswith("/jenkins/"):
            return self.not_found(request)
        request = replace(request, path=request.path.removeprefix("/jenkins"))
        login = base64.b64decode(request.headers.get("Authorization", "").partition(" ")[2]).decode()
        if login and login not in (f"{self.user}:{self.token}", f"{self.user}:{self.password}"):
            return Reply(LOGIN_PAGE, 401)
        if not login and (request.method != "GET" or not self.anonymous):
            return Reply(LOGIN_PAGE, 403)
        has_session = "session=1" in request.headers.get("Cookie", "")
        has_crumb = has_session and request.headers.get("Jenkins-Crumb") == "c0ffee"
        if request.method == "POST" and login.endswith(self.password) and not has_crumb:
            return Reply("No valid crumb was included in the request", 403)
        reply = super().answer(request)
        if reply.status == 200 and request.path.endswith("/api/json"):
            if "tree" in request.query:
                reply.body = _pick(reply.body, _parse_tree(request.query["tree"]))
            reply.headers["X-Jenkins"] = "2.579"
        return reply

    def not_found(self, request):
        return Reply("<html><body>Not Found</body></html>", 404, {"Content-Type": "text/html"})

    # Jobs and builds

    @route("GET", JOB + "/api/json")
    def get_item(self, request, job):
        path = _item_path(job)
        item = self.items.get(path)
        if not item:
            return None
        if item.builds is None:
            jobs = []
            for child_path, child in self.items.items():
                parent, _, name = child_path.rpartition("/")
                if parent == path:
                    jobs.append({"_class": child.kind, "name": name, "url": _url(child_path)})
            return {"_class": item.kind, "jobs": jobs}
        builds = [self._build_shape(path, build) for _, build in sorted(item.builds.items(), reverse=True)]
        declared = [{}, {"parameterDefinitions": [{"name": name} for name in item.parameters]}]
        hidden = {"allBuilds": builds} if "allBuilds" in request.query.get("tree", "") else {}
        return {"_class": item.kind, "builds": builds[:100], "property": declared, **hidden}

    @route("GET", BUILD + "/api/json")
    def get_build(self, request, job, axes, number):
        build = self._build(job, axes, number)
        return self._build_shape(_item_path(job), build) if build else None

    @route("GET", BUILD + "/consoleText")
    def get_console(self, request, *address):
        build = self._build(*address)
        return build.console if build else None

    @route("GET", BUILD + "/testReport/api/json")
    def get_report(self, request, job, axes, number):
        build = self._build(job, axes, number)
        if not build:
            return None
        if build.runs:
            runs = [(run, _run_shape(_item_path(job), axes, run)) for axes, run in build.runs.items() if run.suites]
            return {"childReports": [{"child": shape, "result": {"suites": run.suites}} for run, shape in runs]}
        if build.modules:
            reports = []
            for name, suites in build.modules.items():
                child = _run_shape(_item_path(job), name, build)
                reports.append({"child": suites and child, "result": suites and {"suites": suites}})
            return {"_class": "hudson.maven.reporters.SurefireAggregatedReport", "childReports": reports}
        return {"_class": "hudson.tasks.junit.TestResult", "suites": build.suites} if build.suites else None

    @route("GET", BUILD + "/artifact/(.+)")
    def get_artifact(self, request, job, axes, number, path):
        build = self._build(job, axes, number)
        return build.artifacts.get(unquote(path)) if build else None

    # Plugins

    @route("GET", BUILD + "/(stages|pipeline-overview|pipeline-console)/(tree|log)")
    def graph_view(self, request, job, axes, number, prefix, what):
        build = self._build(job, axes, number)
        if prefix not in self.plugins or not build:
            return None
        if what == "log":
            return _stage(build, request.query["nodeId"]).log or "No logs found\n"
        return {"status": "ok", "data": {"complete": True, "stages": [_tree_shape(stage) for stage in build.stages]}}

    @route("GET", BLUE + r"/nodes/(?:(\d+)/log/)?")
    def blue_ocean(self, request, pipeline, number, node):
        job = re.sub(r"/(?:pipelines|branches)/", "/job/", f"/job/{pipeline}")
        is_branch = getattr(self.items.get(_item_path(job).rpartition("/")[0]), "kind", None) == MULTIBRANCH
        build = self._build(job, None, number)
        if "blue" not in self.plugins or not build or is_branch != ("/branches/" in pipeline):
            return None
        if node:
            stage = _stage(build, node)
            logged = _walk([stage]) if stage.type == "PARALLEL" else [stage]  # all steps up to the branch's end
            return "".join(f"{line}\r\n" for part in logged for line in part.log.splitlines())
        start = int(request.query.get("start", 0))
        limit = int(request.query.get("limit", 100))
        link = f'<{request.path}?start={start + limit}&limit={limit}>; rel="next"'
        return Reply(_blue_nodes(build.stages)[start : start + limit], headers={"Link": link})

    @route("GET", BUILD + r"(?:/execution/node/\d+)?/wfapi/.*")
    def stage_view(self, request, *address):
        return {"stages": [], "hasMore": True, "text": "only the end"} if "wfapi" in self.plugins else None

    # Starting builds

    @route("GET", "/crumbIssuer/api/json")
    def get_crumb(self, request):
        crumb = {"crumb": "c0ffee", "crumbRequestField": "Jenkins-Crumb"}
        return Reply(crumb, headers={"Set-Cookie": "session=1; Path=/jenkins"})

    @route("POST", JOB + "/buildWithParameters")
    def enqueue(self, request, job):
        path = _item_path(job)
        item = self.items.get(path)
        if not item:
            return None
        if item.disabled:
            return Reply("", 409)
        if not item.parameters:
            return Reply("", 400)
        values = {name: re.sub(r"\$\{?\w+\}?", "expanded", request.form.get(name, "")) for name in item.parameters}
        waiting = {"job": path, "values": values, "build": None, "cancelled": False}
        equal = next((number for number, queued in self.queue.items() if queued == waiting), None)
        number = equal or 300 + len(self.requests)
        self.queue[number] = waiting
        if self.on_build:
            for build in self.start_queued():
                self.on_build(self, build)
        return Reply("", 303 if equal else 201, {"Location": f"{ELSEWHERE}/queue/item/{number}/"})

    @route("GET", r"/queue/item/(\d+)/api/json")
    def get_queue_item(self, request, number):
        item = self.queue.get(int(number))
        if not item:
            return None
        shape = {"id": int(number), "actions": [_parameters(item["values"])]}
        if item["build"] or item["cancelled"]:  # it has left the queue
            shape["cancelled"] = item["cancelled"]
            shape["executable"] = {"number": item["build"].number, "url": _url(item["job"])} if item["build"] else None
        return shape

    @route("GET", "/queue/api/json")
    def get_queue(self, request):
        items = [self.get_queue_item(request, number) for number in self.queue]
        return {"items": [item for item in items if "cancelled" not in item]}

    def _build(self, job, axes, number):
        builds = getattr(self.items.get(_item_path(job)), "builds", None) or {}
        build = builds.get(max(builds, default=0) if number == "lastBuild" else int(number))
        return build.runs.get(unquote(axes)) if build and axes else build

    def _build_shape(self, path, build):
        classes = {PIPELINE + "Job": PIPELINE + "Run", MAVEN: MAVEN + "Build"}
        return {
            "_class": classes.get(self.items[path].kind, "hudson.model.FreeStyleBuild"),
            "number": build.number,
            "result": build.result,
            "building": build.building,
            "timestamp": int(build.time.timestamp() * 1000),
            "duration": 0 if build.building else 90_000,
            "actions": [{}, _parameters(build.parameters), *build.actions],
            "artifacts": [{"relativePath": name} for name in build.artifacts],
            **({"runs": [_run_shape(path, axes, run) for axes, run in build.runs.items()]} if build.runs else {}),
        }


def _job_path(path):
    return "".join(f"/job/{quote(name, safe='')}" for name in path.split("/"))


def _item_path(job_path):
    return "/".join(unquote(name) for name in job_path.split("/")[2::2])


def _url(path):
    return f"{ELSEWHERE}{_job_path(path)}/"


def _run_shape(path, axes, run):
    return {"number": run.number, "url": f"{_url(path)}{axes}/{run.number}/"}


def _parameters(values):
    return {"parameters": [{"name": name, "value": value} for name, value in values.items()]}


def _walk(stages):
    for stage in stages:
        yield stage
        yield from _walk(stage.children)


def _stage(build, node):
    return next(stage for stage in _walk(build.stages) if stage.id == node)


def _milliseconds(stage):
    """A stage takes a second, or as long as those inside it."""
    return sum(map(_milliseconds, stage.children)) or 1000


def _tree_shape(stage):
    about = {"id": stage.id, "name": stage.name, "type": stage.type, "state": stage.result.lower()}
    children = [_tree_shape(child) for child in stage.children]
    return {**about, "totalDurationMillis": _milliseconds(stage), "children": children}


def _blue_nodes(stages):
    """Flat, with edges. The stages inside a parallel branch follow it in a chain."""
    nodes, ends = [], []

    def add(stage, parents):
        about = {"id": stage.id, "displayName": stage.name, "type": stage.type, "result": stage.result}
        about["durationInMillis"] = _milliseconds(stage)
        nodes.append({**about, "firstParent": parents[0]["id"] if parents else None, "edges": []})
        for parent in parents:
            parent["edges"].append({"id": stage.id, "type": stage.type})
        return nodes[-1]

    for stage in stages:
        node = add(stage, ends)
        ends = []
        for branch in stage.children:
            last = add(branch, [node])
            for inner in branch.children:
                last = add(inner, [last])
            ends.append(last)
        ends = ends or [node]
    return nodes


def _parse_tree(text):
    """`a,b[c]{0,5}` as {"a": [{}, everything], "b": [{"c": ...}, slice(0, 5)]}."""
    stack, last = [{}], None
    for token in re.findall(r"\w+|[\[\]]|\{\d+,\d+\}", text):
        if token == "[":
            stack.append(last[0])
        elif token == "]":
            stack.pop()
            last = list(stack[-1].values())[-1]
        elif token[0] == "{":
            last[1] = slice(*map(int, token[1:-1].split(",")))
        else:
            last = stack[-1][token] = [{}, slice(None)]
    return stack[0]


def _pick(value, tree):
    if isinstance(value, list):
        return [_pick(item, tree) for item in value]
    if not isinstance(value, dict):
        return value
    picked = {"_class": value["_class"]} if "_class" in value else {}
    for name, (inner, part) in tree.items():
        if name in value:
            picked[name] = _pick(value[name][part] if isinstance(value[name], list) else value[name], inner)
    return picked
