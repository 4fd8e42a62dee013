"""`audit --measure` and `--write`: running a suite under the probe, and patching what is at risk."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.tolerances.bench import Bench
from bot.tolerances.fixing import Fixer
from bot.tolerances.headroom import Headroom
from bot.tolerances.measuring import MAX_TESTS
from bot.tolerances.model import CannotEdit, Decision, Ground, Proposal, Refusal, refused
from bot.tolerances.patching import apply_changes
from bot.trials.model import Trial, TrialOutcome
from collectors.errors import UserError


@dataclass(frozen=True)
class Patches:
    proposals: tuple[Proposal, ...] = ()
    texts: dict[str, bytes] = field(default_factory=dict)  # with all of those that are patches


def measure_suite(bench: Bench, paths: Sequence[str], runs: int, share: float) -> TrialOutcome:
    outcome = bench.run("Measuring", Trial(paths, runs=runs), share)
    if not outcome.tests:
        why = next((f" {file}: {failure.signature.message}" for file, failure in outcome.errors.items()), "")
        raise UserError(f"no Python test could be collected there. Check the path and --python.{why}")
    return outcome


def patch_at_risk(bench: Bench, outcome: TrialOutcome, rows: Sequence[Headroom], platform: str | None) -> Patches:
    """Each test function is measured in full, and decided, as `fix` would."""
    by_function = defaultdict(list)
    for test in dict.fromkeys(row.test for row in rows if row.needs_attention):
        by_function[test.partition("[")[0]].append(test)
    patches = Patches()
    for name, tests in by_function.items():
        seeds = [run.seed for run in outcome.runs if run.test in tests and run.failed]
        if (bench.seconds_left or 0) < 0:
            proposal = refused(
                name, Refusal(Ground.TOO_FEW_RUNS, "No time was left for it.", "Give a larger --budget.")
            )
        else:
            proposal = Fixer(bench, name, platform, at_risk=True).fix(tests[:MAX_TESTS], seeds)
        patches = _with(bench, patches, proposal, tests)
    return patches


def _with(bench: Bench, patches: Patches, proposal: Proposal, tests: Sequence[str]) -> Patches:
    """Each patch was verified alone. Where two meet in one helper, the test must still pass with both."""
    if proposal.decision is not Decision.PATCH:
        return replace(patches, proposals=(*patches.proposals, proposal))
    earlier = [change for one in patches.proposals for change in one.changes]
    try:
        texts = apply_changes(bench.read, [*earlier, *proposal.changes], bench.settings)
        if {(one.file, one.line) for one in earlier} & {(one.file, one.line) for one in proposal.changes}:
            both = bench.run("Verifying", Trial(tests, runs=3, edits=texts))
            if both.errors or not all(run.passed for run in both.runs):
                raise CannotEdit("the test fails with both")
    except CannotEdit as error:
        step = "Run `flakewarden fix` on it once the other patches are in."
        clash = refused(proposal.test, Refusal(Ground.CANNOT_EDIT, f"Its patch clashes with another: {error}.", step))
        return replace(patches, proposals=(*patches.proposals, clash))
    return Patches((*patches.proposals, proposal), texts)
