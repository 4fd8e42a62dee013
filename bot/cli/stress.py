"""`flakewarden stress`"""

from typing import Annotated

import typer

from bot.cli.options import (
    BudgetOption,
    PlatformOption,
    PythonOption,
    RunsOption,
    TimeoutOption,
    WorkersOption,
    split_command,
)
from bot.cli.printing.console import JsonFlag, long_progress, print_json, say
from bot.stress import running
from bot.stress.wording import describe
from bot.trials.model import MAX_SEED, Trial
from bot.trials.project import code_of, open_project, this_platform
from collectors.errors import UserError

app = typer.Typer()


@app.command()
def stress(
    tests: Annotated[list[str] | None, typer.Argument(help="Test ids, classes, files or folders.")] = None,
    runs: RunsOption = 1000,
    seed: Annotated[int, typer.Option(min=0, max=MAX_SEED, help="The first run's seed; the others count up.")] = 1,
    changed: Annotated[
        str | None, typer.Option(metavar="BASE", help="Only the tests added or changed since this branch left BASE.")
    ] = None,
    command: Annotated[
        str | None,
        typer.Option(help="Run this program for each seed, and read its output. {seed} stands for the seed."),
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="A new process for each run.")] = False,
    offset_seeds: Annotated[bool, typer.Option("--offset-seeds", help="Vary the seeds that the tests set.")] = False,
    fail_fast: Annotated[bool, typer.Option("--fail-fast", "-x", help="Stop each test at its first failure.")] = False,
    probe: Annotated[bool, typer.Option(help="Measure how near each assertion comes to its limit.")] = True,
    store: Annotated[bool, typer.Option(help="Add the results to the history.")] = True,
    workers: WorkersOption = None,
    timeout: TimeoutOption = None,
    budget: BudgetOption = None,
    python: PythonOption = None,
    platform: PlatformOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Run tests many times, each run with a seed of its own."""
    if not tests and changed is None and command is None:
        raise UserError("name the tests to stress (. for all of them), or give --changed BASE or --command PROGRAM")
    if command is not None and (changed is not None or offset_seeds):
        raise UserError("--changed and --offset-seeds are for Python tests: leave them out with --command")
    project = open_project(python=python)
    trial = Trial(
        tests or (),
        runs,
        seed,
        command=() if command is None else split_command(command),
        probe=probe,
        timeout=timeout,
        budget=budget,
        workers=workers,
        fresh=fresh,
        stop_at_failure=fail_fast,
        offset_seeds=offset_seeds,
    )
    values = {"--command": command, "--python": python, "--timeout": timeout and f"{timeout:g}"}
    options = [word for option, value in values.items() if value for word in (option, value)]
    options += [option for option, given in (("--fresh", fresh), ("--offset-seeds", offset_seeds)) if given]
    commit, edit = code_of(project.folder)
    with long_progress("Stressing") as progress:
        done = running.stress(trial, project, changed, options, progress)
    outcome = done.outcome
    if as_json:
        print_json(
            {
                "tests": done.tests,
                "errors": [
                    {"file": file, "signature": it.signature, "excerpt": it.excerpt}
                    for file, it in outcome.errors.items()
                ],
                "skipped_files": [{"file": file, "reason": reason} for file, reason in outcome.skipped_files.items()],
                "notes": outcome.notes,
                "out_of_time": outcome.out_of_time,
                "interrupted": outcome.interrupted,
                "seconds": outcome.seconds,
                "platform": this_platform(platform),
                "commit": commit,
                "edit": edit,
            }
        )
    else:
        say("\n".join(describe(done)) or f"No test was added or changed since {changed}.")
    # With other seeds it is not the test that CI runs, so its failures are no evidence against that.
    if store and not offset_seeds:
        running.keep(done, project, this_platform(platform), (commit, edit))
    raise typer.Exit(130 if outcome.interrupted else int(done.failed))
