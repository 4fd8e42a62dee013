"""What `fix` and `audit` print."""

from collections import Counter
from collections.abc import Sequence

from bot.audit.headroom import Headroom, Risk
from bot.audit.listing import Listed, Tolerance
from bot.audit.run import Audit, Patches
from bot.cli.printing.console import print_table, say, say_patch, warn
from bot.fix.model import FixDecision, FixProposal
from bot.fix.tolerances.decide.round_numbers import spell

MAX_SAFE_ROWS = 10
MAX_UNMEASURED = 20

_DECISIONS = {FixDecision.PATCH: "patch", FixDecision.REFUSE: "refused", FixDecision.NONE: "no patch"}


def print_proposal(proposal: FixProposal) -> None:
    heading = f"{proposal.test}: {_DECISIONS[proposal.decision]}"
    if proposal.verified:
        heading += ", verified"
    say(heading)
    say(proposal.reason)
    for line in proposal.evidence:
        say(f"  - {line}")
    if proposal.repeat:
        say(f"Repeat a failure: {proposal.repeat}")
    if proposal.next_step:
        say(f"Next: {proposal.next_step}")


def print_assertions(assertions: Sequence[Listed]) -> None:
    rows = []
    for assertion in assertions:
        atol = "none" if assertion.has_atol is False else _tolerance_cell(assertion.atol)
        rows.append((f"{assertion.file}:{assertion.line}", assertion.function, _tolerance_cell(assertion.rtol), atol))
    if rows:
        print_table(("Where", "Assertion", "rtol", "atol"), rows)


def _tolerance_cell(tolerance: Tolerance) -> str:
    if tolerance is None:
        return "?"
    if isinstance(tolerance, str):  # an expression in the source
        return tolerance
    return spell(tolerance)


def warn_of_unmeasured(audit: Audit) -> None:
    for unmeasured in audit.unmeasured[:MAX_UNMEASURED]:
        warn(f"Not fully measured: {unmeasured.test}: {unmeasured.reason}")
    if len(audit.unmeasured) > MAX_UNMEASURED:
        warn(f"... and {len(audit.unmeasured) - MAX_UNMEASURED:,} more: see --json.")
    if audit.skipped:
        warn(f"Skipped or expected to fail, so not measured: {len(audit.skipped):,} ({audit.skipped[0].test})")
    for note in audit.outcome.notes:
        warn(note)
    if audit.outcome.out_of_time:
        warn("The budget ran out, so some tests had fewer runs, or none.")


def print_audit(audit: Audit, patches: Patches, diff: str) -> None:
    urgent = [row for row in audit.rows if row.needs_attention]
    safe = [row for row in audit.rows if row.risk in (Risk.OK, Risk.ONE_SAMPLE)]
    too_loose = [row for row in audit.rows if row.risk is Risk.TOO_LOOSE]
    if shown := [*urgent, *safe[:MAX_SAFE_ROWS], *too_loose]:
        print_table(("Risk", "Used", "Where", "dtype", "rtol", "atol", "Failed", "Test"), map(_headroom_cells, shown))
    say()
    say(_totals(audit))
    for proposal in patches.proposals:
        say()
        print_proposal(proposal)
    if patches.texts:
        say_patch("\n" + diff)
        say(f"Wrote {', '.join(patches.texts)}.")


def _headroom_cells(row: Headroom) -> tuple[str, ...]:
    used = f"{row.used:,.0%}" if row.used >= 0.01 else "<1%"
    failed = f"{row.failures}/{row.runs}"
    if row.seed_varied:
        failed += " (other seeds)"
    risk = row.risk.replace("_", " ")
    return risk, used, f"{row.file}:{row.line}", row.dtype, spell(row.rtol), spell(row.atol), failed, row.test


def _totals(audit: Audit) -> str:
    outcome = audit.outcome
    risks = Counter(row.risk for row in audit.rows)
    identical = sum(row.identical for row in audit.rows)
    return (
        f"Measured {len(audit.rows):,} assertions in {len(outcome.runs):,} runs of {len(outcome.tests):,} tests: "
        f"{risks[Risk.FAILED]:,} failed, {risks[Risk.AT_RISK]:,} used over half of their allowance, "
        f"and {risks[Risk.TOO_LOOSE]:,} would miss a 10% error. "
        f"{identical:,} gave the same error in every run, which is one sample."
    )
