"""Asks what a test's failures depend on, before any remedy is tried. The first cause that shows is the answer."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from bot.fix.causes.hash_order import refuse_hash_order
from bot.fix.causes.replays import Replayer
from bot.fix.causes.timing import refuse_clock, refuse_race
from bot.fix.measure.runs import Measurement
from bot.fix.measure.samples import AT_RISK
from bot.fix.model import Refusal, RefusalKind
from bot.fix.tolerances.decide.match_ci_failures import failures_that_still_count
from bot.trials.model import RunStatus
from bot.trials.readings import AssertionSite
from collectors.records import Signature


def diagnose(replayer: Replayer, logged: Sequence[Signature], at_risk: bool) -> Refusal | None:
    """Refuses a test whose failures follow a clock, the hash seed, a race or a seed that the code ignores."""
    measurement = replayer.measurement
    if any(run.status is RunStatus.HUNG for run in measurement.all_failures):
        return None  # each replay would take as long as the timeout
    if refusal := refuse_clock(replayer, _sites_in_question(measurement, logged, at_risk)):
        return refusal
    if not measurement.all_failures:
        return None
    return refuse_hash_order(replayer) or refuse_race(replayer) or _refuse_ignored_seed(replayer)


def _sites_in_question(measurement: Measurement, logged: Sequence[Signature], at_risk: bool) -> list[AssertionSite]:
    """The assertions that a patch might loosen: those that failed, here or in CI, or that are at risk."""
    sites = [run.ended_by for run in measurement.all_failures if run.ended_by]
    all_series = measurement.series
    for series, in_ci in zip(all_series, failures_that_still_count(logged, all_series), strict=True):
        if series.failures or in_ci or (at_risk and series.used > AT_RISK):
            sites.append(series.site)
    for site in measurement.bound_sites:
        if at_risk or site in measurement.ending or any(_is_at(signature, site) for signature in logged):
            sites.append(site)
    return list(dict.fromkeys(sites))


def _is_at(signature: Signature, site: AssertionSite) -> bool:
    """Whether a logged failure may be of this assertion. Its line may have moved since."""
    name = PurePosixPath(signature.file or "").name
    for frame in site.frames:
        is_same_place = signature.line == frame.line or signature.function == frame.function
        if is_same_place and PurePosixPath(frame.file).name == name:
            return True
    return False


def _refuse_ignored_seed(replayer: Replayer) -> Refusal | None:
    measurement = replayer.measurement
    if not any(run.passed for run in measurement.runs):
        return None  # whatever is drawn, it fails
    run = measurement.all_failures[0]
    found = replayer.observe(run, "ignored_seed")
    if not found:
        return None
    reason = (
        f"The test gives {found['function']} a seed as `{found['parameter']}`, yet {found['place']} draws from the "
        f"global generator of {found['library']}. So the result does not follow that seed."
    )
    step = "Draw from the generator that the seed makes, and pass it on to whatever else draws."
    return Refusal(RefusalKind.IGNORED_SEED, reason, step, replayer.seed_of(run))
