"""What `fix` and `audit` print."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from bot.audit.gaps import Gap
from bot.audit.headroom import Headroom
from bot.audit.listing import Listed, Tolerance
from bot.audit.patching import Patches
from bot.audit.ranking import Risk
from bot.audit.run import Audit
from bot.cli.printing.console import print_table, say, say_patch, warn
from bot.fix.model import FixDecision, FixProposal
from bot.fix.tolerances.decide.round_numbers import spell
from bot.support.formatting import counted, cut_end

MAX_SAFE_ROWS = 10
MAX_LOOSE_ROWS = 20
MAX_UNMEASURED = 20
MAX_LUCKY_TESTS = 20
_MAX_MESSAGE_LENGTH = 80

_DECISIONS = {FixDecision.PATCH: "patch", FixDecision.REFUSE: "refused", FixDecision.NONE: "no patch"}
_GAPS = {
    Gap.CPP: "in C++",
    Gap.COMPILED: "in compiled code",
    Gap.CANNOT_WATCH: "in a form or a file that the probe cannot watch",
    Gap.NOT_NUMBERS: "with values that are not numbers",
    Gap.EXPECTED_TO_FAIL: "expected to fail",
    Gap.STEADY: "seen only as a bound, with no risk",
    Gap.SKIPPED: "in a skipped test",
    Gap.TEST_FAILED: "in a test that failed before it",
    Gap.NOT_RUN: "in a test that had no run",
    Gap.NEVER_REACHED: "never reached",
}


def print_proposal(proposal: FixProposal) -> None:
    heading = f"{proposal.test}: {_DECISIONS[proposal.decision]}"
    if proposal.verified:
        heading += ", verified"
    if proposal.cause:
        heading += f" (cause: {proposal.cause})"
    say(heading)
    say(proposal.reason)
    for line in proposal.evidence:
        say(f"  - {line}")
    if proposal.after:
        say(f"Fails after: {', '.join(proposal.after)}")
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
    tests_by_reason = defaultdict(list)
    for unmeasured in audit.unmeasured:
        tests_by_reason[unmeasured.reason].append(unmeasured.test)
    for reason, (first, *others) in list(tests_by_reason.items())[:MAX_UNMEASURED]:
        tests = f"{first} and {len(others):,} more" if others else first
        warn(f"Not fully measured: {tests}: {reason}")
    if len(tests_by_reason) > MAX_UNMEASURED:
        warn("... and more: see --json.")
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
    if shown := [*urgent, *safe[:MAX_SAFE_ROWS], *too_loose[:MAX_LOOSE_ROWS]]:
        print_table(("Risk", "Used", "Where", "dtype", "Limit", "Failed", "Test"), map(_headroom_cells, shown))
    say()
    say(_totals(audit))
    _print_gaps(audit)
    _print_lucky_tests(audit)
    for proposal in patches.proposals:
        say()
        print_proposal(proposal)
    if patches.texts:
        say_patch("\n" + diff)
        say(f"Wrote {', '.join(patches.texts)}.")


def _headroom_cells(row: Headroom) -> tuple[str, ...]:
    used = f"{row.used:,.0%}" if row.used >= 0.01 else "<1%"
    if row.mismatch:
        used = f"({row.mismatch})"
    failed = f"{row.failures}/{row.runs}"
    if row.seed_varied:
        failed += " (other seeds)"
    risk = row.risk.replace("_", " ")
    limit = f"{row.bound}, worst {row.worst:.4g}" if row.bound else f"rtol={row.rtol:.3g}, atol={row.atol:.3g}"
    return risk, used, f"{row.file}:{row.line}", row.dtype, limit, failed, row.test


def _print_gaps(audit: Audit) -> None:
    if not audit.gaps:
        return
    say(f"Not measured: {counted(len(audit.gaps), 'listed assertion')}. --json names each.")
    for reason, count in Counter(gap.reason for gap in audit.gaps).most_common():
        first = next(gap for gap in audit.gaps if gap.reason is reason)
        say(f"  - {count:,} {_GAPS[reason]}, the first at {first.file}:{first.line}")


def _print_lucky_tests(audit: Audit) -> None:
    if not audit.lucky:
        return
    say(f"Passing with their own seed, but not with all others: {counted(len(audit.lucky), 'test')}.")
    for lucky in audit.lucky[:MAX_LUCKY_TESTS]:
        say(f"  - {lucky.failures}/{lucky.runs} {lucky.test}: {cut_end(lucky.message, _MAX_MESSAGE_LENGTH)}")
    if len(audit.lucky) > MAX_LUCKY_TESTS:
        say(f"  ... and {len(audit.lucky) - MAX_LUCKY_TESTS:,} more: see --json.")


def _totals(audit: Audit) -> str:
    outcome = audit.outcome
    risks = Counter(row.risk for row in audit.rows)
    identical = sum(row.identical for row in audit.rows)
    return (
        f"Measured {len(audit.rows):,} assertions in {audit.runs:,} runs of {len(outcome.tests):,} tests: "
        f"{risks[Risk.FAILED]:,} failed, {risks[Risk.AT_RISK]:,} used over half of their allowance, "
        f"and {risks[Risk.TOO_LOOSE]:,} would miss a 10% error. "
        f"{identical:,} gave the same error in every run, which is one sample."
    )
