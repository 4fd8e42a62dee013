"""A test's earlier failures: from the history, and from logs given by hand."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from bot.settings.load import Settings, project_root
from bot.tolerances.cpp.fixing import as_parsed, is_native
from bot.verdicts.model import State
from collectors.errors import UserError
from collectors.records import Origin, ParsedFile, Signature
from collectors.sources.local.files import expand, is_link, read_file
from collectors.test_ids import same_test

MAX_SEEDS = 50


@dataclass(frozen=True)
class Past:
    signatures: tuple[Signature, ...] = ()
    seeds: tuple[int, ...] = ()
    broken: str | None = None  # the verdict's reason, where it fails run after run


def from_logs(paths: Sequence[str], test: str, settings: Settings) -> list[Signature]:
    """Each is a file, or a job's URL."""
    signatures = []
    for path in paths:
        results = [result for report in _reports(path, settings) for result in report.results if result.failures]
        if not (found := [result for result in results if _is_meant(test, result.test)]):
            others = f" It shows failures of: {', '.join(result.test for result in results[:5])}" if results else ""
            raise UserError(f"{path} shows no failure of {test}.{others}")
        signatures += [failure.signature for result in found for failure in result.failures]
    return signatures


def from_history(test: str, platform: str | None, settings: Settings) -> Past:
    """Failures that count against the test: never a fork's, a pull request's own or an outage's."""
    if not os.environ.get("FLAKEWARDEN_DB") and not (project_root() / ".flakewarden" / "history.db").exists():
        return Past()  # and none is made
    from bot.history.store import open_history  # slow to import
    from bot.verdicts.assessment import Assessment

    with open_history() as history:
        assessment = Assessment(history.snapshot(), settings)
    since = assessment.as_of - timedelta(days=settings.tolerances.history_days)
    verdicts = [
        verdict
        for verdict in assessment.verdicts
        if _is_meant(test, verdict.test) and platform in (None, verdict.platform) and verdict.state is not State.FIXED
    ]
    recent = [sighting for verdict in verdicts for sighting in verdict.sightings if sighting.job.time >= since]
    # A local run may be of code that has since been mended. In Python, its seed will tell.
    counted = [one for one in recent if one.job.origin is not Origin.LOCAL or is_native(one.signature)]
    seeds = list(dict.fromkeys(seed for sighting in recent for seed in sighting.seeds))[-MAX_SEEDS:]
    broken = next((verdict.reason for verdict in verdicts if verdict.state is State.BROKEN), None)
    return Past(tuple(sighting.signature for sighting in counted), tuple(seeds), broken)


def _reports(path: str, settings: Settings) -> list[ParsedFile]:
    if not is_link(path):
        return [read_file(file) for file in expand([path])]
    from collectors.sources.links import read_link  # it brings in requests

    return [report for _, reports in read_link(path, repository=settings.github_repository) for report in reports]


def _is_meant(asked: str, test: str) -> bool:
    """A name without parameters stands for all of them."""
    names = {test, test.partition("[")[0], test.partition("@")[0]}
    return any(same_test(as_parsed(asked), name) for name in names)
