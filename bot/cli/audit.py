"""`flakewarden audit`."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.fix import show
from bot.cli.options import MAX_RUNS, BudgetOption, LoosenedPlatformOption, PythonOption, TimeoutOption, WorkersOption
from bot.cli.output import JsonFlag, long_progress, print_json, print_table, say, say_patch, warn
from bot.environment import named_platform
from bot.settings import load_settings
from bot.tolerances.auditing import Audit, Patches, measure_suite, patch_at_risk
from bot.tolerances.bench import Bench
from bot.tolerances.headroom import Risk, store_headroom
from bot.tolerances.listing import Listed, Tolerance, list_assertions
from bot.tolerances.model import Decision
from bot.tolerances.numbers import spell
from bot.tolerances.patching import diff_of
from bot.tolerances.writing import write_patch
from bot.trials.project import open_project, this_platform

app = typer.Typer()

_SAFE_ROWS_SHOWN = 10
_UNMEASURED_SHOWN = 20


@app.command()
def audit(
    paths: Annotated[list[Path] | None, typer.Argument(help="Files or folders. Default: the current folder.")] = None,
    measure: Annotated[bool, typer.Option("--measure", help="Run the tests, and rank assertions by headroom.")] = False,
    write: Annotated[bool, typer.Option("--write", help="Measure, and patch the assertions at risk.")] = False,
    check: Annotated[
        bool,
        typer.Option("--check", help="Exit with 1 if one has no atol or, when measuring, is at risk or unmeasured."),
    ] = False,
    runs: Annotated[int | None, typer.Option("--runs", "-n", min=1, max=MAX_RUNS, help="Runs of each test.")] = None,
    platform: LoosenedPlatformOption = None,
    python: PythonOption = None,
    workers: WorkersOption = None,
    timeout: TimeoutOption = None,
    budget: BudgetOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List approximate assertions with their tolerances, and find those that will flake."""
    settings, platform = load_settings(), named_platform(platform)
    listed, unread = list_assertions(paths or [Path()], settings)
    for file in unread:
        warn(f"Not read: {file.file}: {file.reason}")
    without_atol = sum(one.has_atol is False for one in listed)
    document: dict[str, object] = {"assertions": listed, "without_atol": without_atol, "unread": unread}
    failing = bool(without_atol)
    if measure or write:
        project = open_project(None, python, settings)
        bench = Bench(project, settings, settings.tolerances.runs, budget, workers, timeout, long_progress)
        names = [os.path.relpath(path) for path in paths or ()]
        measured = measure_suite(bench, names, runs or settings.tolerances.audit_runs, 0.3 if write else 1)
        _warn_of_gaps(measured)
        _store(measured, platform)
        rows = measured.rows
        patches = patch_at_risk(bench, measured.outcome, rows, platform) if write else Patches()
        write_patch(project.folder, patches.texts, bench.originals)
        diff = diff_of(bench.read, patches.texts)
        document |= {"headroom": rows, "fixes": [one.document() for one in patches.proposals], "diff": diff}
        document |= {"unmeasured": measured.unmeasured, "skipped": measured.skipped}
        mended = {one.test for one in patches.proposals if one.decision is Decision.PATCH}
        failing = not measured.is_whole or any(
            row.needs_attention and row.test.partition("[")[0] not in mended for row in rows
        )
        if not as_json:
            _show_measured(measured, patches, diff)
    elif not as_json and listed:
        cells = ((f"{one.file}:{one.line}", one.function, _cell(one.rtol), _atol_cell(one)) for one in listed)
        print_table(("Where", "Assertion", "rtol", "atol"), cells)
    if as_json:
        print_json(document)
    else:
        say(f"{without_atol:,} of {len(listed):,} approximate assertions have no atol.")
    if check and failing:
        raise typer.Exit(1)


def _warn_of_gaps(measured: Audit) -> None:
    for one in measured.unmeasured[:_UNMEASURED_SHOWN]:
        warn(f"Not fully measured: {one.test}: {one.reason}")
    if len(measured.unmeasured) > _UNMEASURED_SHOWN:
        warn(f"... and {len(measured.unmeasured) - _UNMEASURED_SHOWN:,} more: see --json.")
    if measured.skipped:
        warn(f"Skipped or expected to fail, so not measured: {len(measured.skipped):,} ({measured.skipped[0].test})")
    for note in measured.outcome.notes:
        warn(note)
    if measured.outcome.out_of_time:
        warn("The budget ran out, so some tests had fewer runs, or none.")


def _store(measured: Audit, platform: str | None) -> None:
    from bot.history import open_history  # slow to import, and a plain listing needs none

    with open_history() as history:
        store_headroom(history, this_platform(platform), measured.rows)


def _show_measured(measured: Audit, patches: Patches, diff: str) -> None:
    rows, outcome = measured.rows, measured.outcome
    safe = [row for row in rows if row.risk in (Risk.OK, Risk.ONE_SAMPLE)][:_SAFE_ROWS_SHOWN]
    shown = [*(row for row in rows if row.needs_attention), *safe, *(row for row in rows if row.risk is Risk.TOO_LOOSE)]
    cells = [
        (
            row.risk.replace("_", " "),
            f"{row.used:,.0%}" if row.used >= 0.01 else "<1%",
            f"{row.file}:{row.line}",
            row.dtype,
            spell(row.rtol),
            spell(row.atol),
            f"{row.failures}/{row.runs}" + (" (other seeds)" if row.seed_varied else ""),
            row.test,
        )
        for row in shown
    ]
    if cells:
        print_table(("Risk", "Used", "Where", "dtype", "rtol", "atol", "Failed", "Test"), cells)
    risks = Counter(row.risk for row in rows)
    say(
        f"\nMeasured {len(rows):,} assertions in {len(outcome.runs):,} runs of {len(outcome.tests):,} tests: "
        f"{risks[Risk.FAILED]:,} failed, {risks[Risk.AT_RISK]:,} used over half of their allowance, "
        f"and {risks[Risk.TOO_LOOSE]:,} would miss a 10% error. "
        f"{sum(row.identical for row in rows):,} gave the same error in every run, which is one sample."
    )
    for proposal in patches.proposals:
        say()
        show(proposal)
    if patches.texts:
        say_patch("\n" + diff)
        say(f"Wrote {', '.join(patches.texts)}.")


def _cell(tolerance: Tolerance) -> str:
    return "?" if tolerance is None else tolerance if isinstance(tolerance, str) else spell(tolerance)


def _atol_cell(one: Listed) -> str:
    return "none" if one.has_atol is False else _cell(one.atol)
