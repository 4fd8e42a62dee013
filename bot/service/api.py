"""The read-only JSON API."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from flask import Blueprint, Response, abort, request

from bot.report.site import ReportSite
from bot.service.live import LiveReport
from bot.support.strict_json import to_json
from bot.verdicts.model import Cause, JobSummary, State, Verdict, group_causes
from bot.verdicts.views.json_views import (
    Document,
    cause_document,
    job_document,
    outage_document,
    sighting_document,
    verdict_document,
)

T = TypeVar("T")
DEFAULT_LIMIT, MAX_LIMIT = 100, 1000


def json_response(document: object, status: int = 200) -> Response:
    return Response(to_json(document), status, mimetype="application/json")


def api(live: LiveReport) -> Blueprint:
    routes = Blueprint("api", __name__, url_prefix="/api/v1")

    @routes.get("/summary")
    def summary() -> Response:
        site = live.site()
        return _answer(site, _summary(site))

    @routes.get("/tests")
    def tests() -> Response:
        site = live.site()
        ids = site.findings.ids
        return _listing(site, "tests", _chosen(site), lambda each: {"id": ids[each.test], **verdict_document(each)})

    @routes.get("/tests/<page>")
    def test(page: str) -> Response:
        site = live.site()
        return _answer(site, _test(site, site.findings.test_by_id.get(page) or abort(404, "No test has that id.")))

    @routes.get("/causes")
    def causes() -> Response:
        site = live.site()
        return _listing(site, "causes", site.findings.assessment.causes, lambda cause: _cause(site, cause))

    @routes.get("/<any(weeks, unread, quarantine, skips, headroom, actions):name>")
    def table(name: str) -> Response:
        site = live.site_with_skips() if name == "skips" else live.site()
        if name == "unread":
            return _listing(site, name, site.findings.unread, _unread)
        if name == "quarantine":
            if site.notes.quarantine_error:
                abort(503, site.notes.quarantine_error)
            return _listing(site, name, site.notes.quarantine, lambda entry: entry.model_dump())
        return _listing(site, name, getattr(site.findings if name == "weeks" else site.notes, name), lambda row: row)

    return routes


def _answer(site: ReportSite, document: Document) -> Response:
    assessment = site.findings.assessment
    return json_response({"as_of": assessment.as_of if assessment.jobs else None, "alerts": site.alerts, **document})


def _listing(site: ReportSite, name: str, items: Sequence[T], document: Callable[[T], Any]) -> Response:
    offset, limit = _number("offset", 0, 10**9), _number("limit", DEFAULT_LIMIT, MAX_LIMIT)
    return _answer(site, {"total": len(items), name: map(document, items[offset : offset + limit])})


def _number(name: str, default: int, most: int) -> int:
    text = request.args.get(name, str(default))
    if not (text.isdecimal() and len(text) <= len(str(most)) and int(text) <= most):
        abort(400, f"{name} must be a whole number from 0 to {most}.")
    return int(text)


def _chosen(site: ReportSite) -> list[Verdict]:
    asked = request.args.getlist("verdict")
    if not set(asked) <= set(State):
        abort(400, f"verdict must be one of: {', '.join(State)}.")
    states = set(asked) or set(State) - {State.STABLE}
    platform, text = request.args.get("platform"), request.args.get("q", "").lower()
    return [
        verdict
        for verdict in site.findings.verdicts
        if verdict.state in states and platform in (None, verdict.platform) and text in verdict.test.lower()
    ]


def _summary(site: ReportSite) -> Document:
    findings = site.findings
    return {
        "repository": site.repository,
        "jobs": len(findings.assessment.jobs),
        "tests": findings.assessment.test_count,
        "platforms": findings.assessment.platforms,
        "verdicts": {state: findings.counts[state] for state in State if state is not State.STABLE},
        "unread": len(findings.unread),
        "outages": map(outage_document, findings.assessment.ongoing_outages),
    }


def _test(site: ReportSite, test: str) -> Document:
    verdicts = site.findings.tests[test]
    counted = [sighting for verdict in verdicts for sighting in verdict.sightings]
    excused = [sighting for verdict in verdicts for sighting in verdict.excused]
    newest = sorted(counted + excused, key=lambda each: each.job.time, reverse=True)[:MAX_LIMIT]
    return {
        "test": test,
        "verdicts": map(verdict_document, verdicts),
        "causes": [_cause(site, cause) for cause in group_causes(counted)[:DEFAULT_LIMIT]],
        "failures": map(sighting_document, newest),
    }


def _cause(site: ReportSite, cause: Cause) -> Document:
    newest = cause.sightings[-1].failure_id
    excerpt = site.history.excerpts([newest]).get(newest, "")
    return cause_document(cause, excerpt) | {"tests": cause.tests, "platforms": cause.platforms}


def _unread(summary: JobSummary) -> Document:
    problems = [{"file": file, "flaw": problem.flaw, "detail": problem.detail} for file, problem in summary.problems]
    return job_document(summary.job) | {"gap": summary.gap, "problems": problems}
