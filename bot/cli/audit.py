"""`flakewarden audit`: the approximate assertions of a tree, and those that will flake."""

import os
from pathlib import Path
from typing import Annotated

import typer

from bot.audit.listing import list_assertions
from bot.audit.patching import Patches, patch_at_risk
from bot.audit.run import Audit, measure_suite
from bot.audit.stored_headroom import Measured, forget_changed_assertions, store_headroom
from bot.cli.options import MAX_RUNS, BudgetOption, LoosenedPlatformOption, PythonOption, TimeoutOption, WorkersOption
from bot.cli.printing.console import JsonFlag, long_progress, print_json, say, warn
from bot.cli.printing.tolerances import print_assertions, print_audit, warn_of_unmeasured
from bot.fix.changes import diff_of
from bot.fix.measure.session import MeasuringSession
from bot.fix.model import FixDecision
from bot.fix.writing import write_patch
from bot.settings.load import load_settings
from bot.support.environment import named_platform
from bot.trials.model import Trial
from bot.trials.project import open_project, this_platform
from collectors.test_ids import without_parameters

app = typer.Typer()

_MEASURING_SHARE = 0.3  # of the budget under --write, which needs the rest for its patches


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
    offset_seeds: Annotated[
        bool, typer.Option("--offset-seeds", help="Measure, with other seeds for every test that sets its own.")
    ] = False,
    platform: LoosenedPlatformOption = None,
    python: PythonOption = None,
    workers: WorkersOption = None,
    timeout: TimeoutOption = None,
    budget: BudgetOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List approximate assertions with their tolerances, and find those that will flake."""
    settings = load_settings()
    platform = named_platform(platform)
    assertions, unread = list_assertions(paths or [Path()], settings)
    for file in unread:
        warn(f"Not read: {file.file}: {file.reason}")
    without_atol = sum(assertion.has_atol is False for assertion in assertions)
    document: dict[str, object] = {"assertions": assertions, "without_atol": without_atol, "unread": unread}
    if measure or write or offset_seeds:
        session = MeasuringSession(
            project=open_project(None, python, settings),
            settings=settings,
            runs=settings.tolerances.runs,
            budget=budget,
            workers=workers,
            timeout=timeout,
            progress=long_progress,
        )
        names = [os.path.relpath(path) for path in paths or ()]
        share = _MEASURING_SHARE if write else 1
        trial = Trial(names, runs=runs or settings.tolerances.audit_runs, offset_seeds=offset_seeds)
        measured = measure_suite(session, trial, assertions, share)
        warn_of_unmeasured(measured)
        _store(measured, names, platform)
        patches = patch_at_risk(session, measured.outcome, measured.rows, platform) if write else Patches()
        write_patch(session.project.folder, patches.texts, session.originals)
        if patches.texts:
            _forget_patched_assertions()
        diff = diff_of(session.read, patches.texts)
        document |= _measured_document(measured, patches, diff)
        fails_the_check = _leaves_a_risk(measured, patches)
        if not as_json:
            print_audit(measured, patches, diff)
    else:
        fails_the_check = without_atol > 0
        if not as_json:
            print_assertions(assertions)
    if as_json:
        print_json(document)
    else:
        say(f"{without_atol:,} of {len(assertions):,} approximate assertions have no atol.")
    if check and fails_the_check:
        raise typer.Exit(1)


def _store(measured: Audit, names: list[str], platform: str | None) -> None:
    from bot.history.store import open_history  # slow to import, and a plain listing needs none

    with open_history() as history:
        store_headroom(history, this_platform(platform), measured.rows, Measured(measured.outcome, names))


def _forget_patched_assertions() -> None:
    from bot.history.store import open_history

    with open_history() as history:
        forget_changed_assertions(history)


def _measured_document(measured: Audit, patches: Patches, diff: str) -> dict[str, object]:
    return {
        "headroom": measured.rows,
        "fixes": [proposal.document() for proposal in patches.proposals],
        "diff": diff,
        "unmeasured": measured.unmeasured,
        "unmeasured_assertions": measured.gaps,
        "lucky": measured.lucky,
        "skipped": measured.skipped,
    }


def _leaves_a_risk(measured: Audit, patches: Patches) -> bool:
    if not measured.is_whole:
        return True
    patched = {proposal.test for proposal in patches.proposals if proposal.decision is FixDecision.PATCH}
    return any(row.needs_attention and without_parameters(row.test) not in patched for row in measured.rows)
