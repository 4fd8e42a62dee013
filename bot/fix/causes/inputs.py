"""Completes the refusal of a failure that its seed decides, with the values that brought it about."""

from collections.abc import Sequence
from dataclasses import replace

from bot.fix.causes.replays import Replayer
from bot.fix.measure.runs import Measurement
from bot.fix.measure.session import MeasuringSession
from bot.fix.model import FixProposal, FlakeCause, RefusalKind
from bot.support.formatting import cut_end
from bot.trials.model import RunStatus, TrialRun
from collectors.masking.text import mask

_MAX_VALUES_LENGTH = 600  # of one frame
_INPUT_STEP = "If the code should cope with that run's inputs, fix it. If not, draw inputs that cannot be like them."


def with_offending_values(
    proposal: FixProposal, session: MeasuringSession, measurements: Sequence[Measurement]
) -> FixProposal:
    candidates = [(measurement, run) for measurement in measurements for run in _runs_named_by(proposal, measurement)]
    if not candidates:
        return proposal
    measurement, run = candidates[0]
    is_rare_failure = proposal.ground is RefusalKind.EXCEPTION and not proposal.cause and not measurement.mostly_fails
    if not is_rare_failure and proposal.cause not in (FlakeCause.INPUT, FlakeCause.BUG):
        return proposal
    frames = Replayer(session, measurement).observe(run, "failure_values")
    if frames is None:
        return proposal  # its seed did not bring it back
    if is_rare_failure:
        proposal = replace(proposal, cause=FlakeCause.INPUT, next_step=_INPUT_STEP)
    if len(candidates) > 1:
        return proposal  # several cases fail with that seed, and the values might be another's

    sentences = []
    for frame in frames:
        if values := ", ".join(f"{name} = {text}" for name, text in frame["values"].items()):
            place = f"{frame['function']} ({frame['file']}:{frame['line']})"
            sentences.append(f"In that run, {place} had {cut_end(mask(values), _MAX_VALUES_LENGTH)}.")
    return replace(proposal, evidence=(*proposal.evidence, *sentences))


def _runs_named_by(proposal: FixProposal, measurement: Measurement) -> list[TrialRun]:
    """The run that the proposal's command repeats, if it is this test's, and neither crashed nor hung."""
    runs = measurement.runs
    if measurement.original and not proposal.offset_seeds:
        runs = (measurement.original,)
    return [run for run in runs if run.seed == proposal.seed and run.status is RunStatus.FAILED]
