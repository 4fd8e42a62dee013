"""The read-only JSON API, under /api/v1. Text from logs is given as it is, unescaped."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from flask import Blueprint, Response, abort, request

from bot.quarantine.entries import QuarantineEntry
from bot.report.handling import handling_of
from bot.report.site import ReportSite
from bot.service.live import LiveReport
from bot.support.strict_json import plain, to_json
from bot.verdicts.incidents.model import Incident
from bot.verdicts.model import Cause, JobSummary, State, Verdict, group_causes
from bot.verdicts.views.json_views import (
    Document,
    cause_document,
    incident_document,
    job_document,
    occurrence_document,
    outage_document,
    verdict_document,
)

T = TypeVar("T")
DEFAULT_PAGE_SIZE = 100
MAX_PAGE_SIZE = 1000
MAX_OFFSET = 10**9
MAX_CAUSES_OF_A_TEST = 100
MAX_FAILURES_OF_A_TEST = 1000


def json_response(document: object, status: int = 200) -> Response:
    return Response(to_json(document), status, mimetype="application/json")


def api_routes(live: LiveReport) -> Blueprint:
    routes = Blueprint("api", __name__, url_prefix="/api/v1")

    @routes.get("/summary")
    def summary() -> Response:
        site = live.site()
        return _answer(site, _summary_document(site))

    @routes.get("/incidents")
    def incidents() -> Response:
        site = live.site()
        return _page_of(site, "incidents", _filtered_incidents(site), partial(_incident_row, site))

    @routes.get("/incidents/<incident_id>")
    def incident(incident_id: str) -> Response:
        site = live.site()
        found = site.overview.assessment.all_incidents.get(incident_id)
        if not found:
            abort(404, "No incident has that id now.")
        rows = [_test_row(site, verdict) for verdict in found.verdicts]
        return _answer(site, _incident_row(site, found) | {"rows": rows})

    @routes.get("/tests")
    def tests() -> Response:
        site = live.site()
        return _page_of(site, "tests", _filtered_verdicts(site), partial(_test_row, site))

    @routes.get("/tests/<page_id>")
    def test(page_id: str) -> Response:
        site = live.site()
        name = site.overview.test_by_id.get(page_id)
        if not name:
            abort(404, "No test has that id.")
        return _answer(site, _test_document(site, name))

    @routes.get("/causes")
    def causes() -> Response:
        site = live.site()
        return _page_of(site, "causes", site.overview.assessment.causes, partial(_cause_row, site))

    @routes.get("/weeks")
    def weeks() -> Response:
        site = live.site()
        return _page_of(site, "weeks", site.overview.weeks)

    @routes.get("/unread")
    def unread() -> Response:
        site = live.site()
        return _page_of(site, "unread", site.overview.unread, _unread_row)

    @routes.get("/quarantine")
    def quarantine() -> Response:
        site = live.site()
        if site.notes.quarantine_error:
            abort(503, site.notes.quarantine_error)
        return _page_of(site, "quarantine", site.notes.quarantine, QuarantineEntry.model_dump)

    @routes.get("/skips")
    def skips() -> Response:
        site = live.site_with_skips()
        clean_up = site.notes.clean_up
        groups = [group.document() for group in clean_up.groups]
        return _page_of(site, "skips", site.notes.skips, groups=groups, summary=clean_up.summary())

    @routes.get("/headroom")
    def headroom() -> Response:
        site = live.site()
        return _page_of(site, "headroom", site.notes.headroom)

    @routes.get("/actions")
    def actions() -> Response:
        site = live.site()
        return _page_of(site, "actions", site.notes.actions)

    return routes


def _answer(site: ReportSite, document: Document) -> Response:
    """Adds what every answer has: the time of the newest job, and the alerts."""
    assessment = site.overview.assessment
    as_of = assessment.as_of if assessment.jobs else None
    return json_response({"as_of": as_of, "alerts": site.alerts, **document})


def _page_of(
    site: ReportSite, name: str, items: Sequence[T], row_for: Callable[[T], Any] = plain, **beside: object
) -> Response:
    """Answers with the part of a list that the request's `offset` and `limit` choose."""
    offset = _number_in_query("offset", default=0, maximum=MAX_OFFSET)
    limit = _number_in_query("limit", default=DEFAULT_PAGE_SIZE, maximum=MAX_PAGE_SIZE)
    rows = [row_for(item) for item in items[offset : offset + limit]]
    return _answer(site, {"total": len(items), name: rows, **beside})


def _number_in_query(name: str, *, default: int, maximum: int) -> int:
    text = request.args.get(name, str(default))
    can_be_read = text.isdecimal() and len(text) <= len(str(maximum))  # `int` raises on thousands of digits
    if not can_be_read or int(text) > maximum:
        abort(400, f"{name} must be a whole number from 0 to {maximum}.")
    return int(text)


def _states_in_query() -> set[str]:
    asked = set(request.args.getlist("verdict"))
    if not asked <= set(State):
        abort(400, f"verdict must be one of: {', '.join(State)}.")
    return asked


def _filtered_incidents(site: ReportSite) -> list[Incident]:
    """Gives the incidents that the request's `verdict` and `platform` choose. By default they are the open ones."""
    states = _states_in_query() or {State.BROKEN, State.FLAKY}
    incidents = [incident for incident in site.overview.assessment.all_incidents.values() if incident.state in states]
    platform = request.args.get("platform")
    if platform is None:
        return incidents
    return [incident for incident in incidents if platform in incident.platforms]


def _filtered_verdicts(site: ReportSite) -> list[Verdict]:
    """Gives the verdicts that the request's `verdict`, `platform` and `q` choose. By default none is stable."""
    states = _states_in_query() or set(State) - {State.STABLE}
    verdicts = [verdict for verdict in site.overview.verdicts if verdict.state in states]
    platform = request.args.get("platform")
    if platform is not None:
        verdicts = [verdict for verdict in verdicts if verdict.platform == platform]
    part_of_name = request.args.get("q", "").lower()
    return [verdict for verdict in verdicts if part_of_name in verdict.test.lower()]


def _summary_document(site: ReportSite) -> Document:
    overview = site.overview
    return {
        "repository": site.repository,
        "jobs": len(overview.assessment.jobs),
        "tests": overview.assessment.test_count,
        "platforms": overview.assessment.platforms,
        "incidents": len(overview.assessment.incidents),
        "verdicts": {state: overview.counts[state] for state in State if state is not State.STABLE},
        "unread": len(overview.unread),
        "outages": [outage_document(outage) for outage in overview.assessment.ongoing_outages],
    }


def _incident_row(site: ReportSite, incident: Incident) -> Document:
    issue = handling_of(incident.verdicts, site.notes).issue
    return incident_document(incident) | {"issue": issue["number"] if issue else None}


def _test_row(site: ReportSite, verdict: Verdict) -> Document:
    incident = site.overview.incident_of(verdict)
    return {
        "id": site.overview.ids[verdict.test],
        **verdict_document(verdict),
        "incident": incident.id if incident else None,
    }


def _test_document(site: ReportSite, test: str) -> Document:
    verdicts = site.overview.tests[test]
    counted = [failure for verdict in verdicts for failure in verdict.sightings]
    excused = [failure for verdict in verdicts for failure in verdict.excused]
    newest_first = sorted(counted + excused, key=lambda failure: failure.job.time, reverse=True)
    return {
        "test": test,
        "verdicts": [verdict_document(verdict) for verdict in verdicts],
        "causes": [_cause_row(site, cause) for cause in group_causes(counted)[:MAX_CAUSES_OF_A_TEST]],
        "failures": [occurrence_document(failure) for failure in newest_first[:MAX_FAILURES_OF_A_TEST]],
    }


def _cause_row(site: ReportSite, cause: Cause) -> Document:
    newest_id = cause.sightings[-1].failure_id
    excerpt = site.history.excerpts([newest_id]).get(newest_id, "")
    return cause_document(cause, excerpt) | {"tests": cause.tests, "platforms": cause.platforms}


def _unread_row(summary: JobSummary) -> Document:
    problems = [{"file": file, "flaw": problem.flaw, "detail": problem.detail} for file, problem in summary.problems]
    return job_document(summary.job) | {"gap": summary.gap, "problems": problems}
