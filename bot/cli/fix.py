"""`flakewarden fix`: the cause of one test's flakiness, and a verified patch or the reason for none."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from bot.audit.stored_headroom import forget_changed_assertions, store_headroom_of_fix
from bot.cli.options import (
    MAX_RUNS,
    BudgetOption,
    LoosenedPlatformOption,
    PythonOption,
    TimeoutOption,
    WorkersOption,
    split_command,
)
from bot.cli.printing.console import JsonFlag, long_progress, print_json, say, say_patch
from bot.cli.printing.tolerances import print_proposal
from bot.fix.fixing import FixRequest, fix_test
from bot.fix.measure import known_failures
from bot.fix.measure.runs import Measurement
from bot.fix.model import FixDecision
from bot.fix.writing import write_patch
from bot.settings.load import load_settings
from bot.support.environment import named_platform
from bot.trials.project import this_platform

app = typer.Typer()


@app.command()
def fix(
    test: Annotated[str, typer.Argument(help="A test, as its runner names it.")],
    write: Annotated[bool, typer.Option("--write", help="Apply the patch.")] = False,
    runs: Annotated[
        int | None, typer.Option("--runs", "-n", min=20, max=MAX_RUNS, help="Runs to measure, and again to verify.")
    ] = None,
    log: Annotated[list[str] | None, typer.Option(help="A log, or the URL of a job, in which it failed.")] = None,
    offset_seeds: Annotated[
        bool, typer.Option("--offset-seeds", help="Vary the seeds that the test sets itself, even if it passes.")
    ] = False,
    pin_seed: Annotated[
        bool, typer.Option("--pin-seed", help="Fix the test's seed instead, which only hides the flake.")
    ] = False,
    command: Annotated[str | None, typer.Option(help="C++: the command that runs the test.")] = None,
    source: Annotated[
        str | None, typer.Option(metavar="FILE", help="C++: the test's file, if it is not found.")
    ] = None,
    platform: LoosenedPlatformOption = None,
    python: PythonOption = None,
    workers: WorkersOption = None,
    timeout: TimeoutOption = None,
    budget: BudgetOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Find why a test is flaky, then propose a verified patch, or refuse to."""
    settings = load_settings()
    platform = named_platform(platform)
    known = known_failures.from_history(test, platform, settings)
    measurements: list[Measurement] = []
    request = FixRequest(
        folder=Path.cwd(),
        test=test,
        python=python,
        runs=runs,
        platform=platform,
        logged=(*known.signatures, *known_failures.from_logs(log or (), test, settings)),
        seeds=known.seeds,
        broken=known.broken,
        offset_seeds=offset_seeds,
        pin_seed=pin_seed,
        command=split_command(command) if command is not None else None,
        source=source,
        budget=budget,
        workers=workers,
        timeout=timeout,
        on_measured=measurements.extend,
    )
    proposal = fix_test(request, settings, long_progress)
    with _keeping_headroom(measurements, platform):
        if write:
            write_patch(request.folder, proposal.texts, proposal.originals)
    written = write and bool(proposal.texts)
    if as_json:
        print_json(proposal.document() | {"written": written})
        return
    print_proposal(proposal)
    if proposal.decision is FixDecision.PATCH:
        say_patch("\n" + proposal.diff)
        say(f"Wrote {', '.join(proposal.texts)}." if written else "Nothing was written. To apply it, add --write.")


@contextmanager
def _keeping_headroom(measurements: list[Measurement], platform: str | None) -> Iterator[None]:
    """Stores what was measured, and afterwards drops the assertions that were patched. It makes no history."""
    if not measurements or not known_failures.has_history():
        yield
        return
    from bot.history.store import open_history  # slow to import

    with open_history() as history:
        store_headroom_of_fix(history, this_platform(platform), measurements)
        yield
        forget_changed_assertions(history)
