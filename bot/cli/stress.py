"""`flakewarden stress`: runs tests many times, and explains their failures."""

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
from bot.cli.printing.console import JsonFlag, long_progress, print_json
from bot.cli.printing.job_log import add_to_summary, errors_in_summary, has_summary, say, warn
from bot.stress import running, wording
from bot.support.formatting import cut_start
from bot.trials.model import MAX_SEED, Trial
from bot.trials.project import code_of, open_project, this_platform
from collectors.errors import UserError

app = typer.Typer()

_MAX_EXCERPT = 3000  # characters of a traceback in the job's summary, from its end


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
    in_order: Annotated[
        bool, typer.Option("--in-order", help="Run the tests in the order given, with no reseeding between them.")
    ] = False,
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
    if in_order and (changed is not None or command is not None or fresh):
        raise UserError(
            "--in-order runs the Python tests that you name in one process: leave out --changed, --command and --fresh"
        )
    trial = Trial(
        tests=tests or (),
        runs=runs,
        first_seed=seed,
        command=() if command is None else split_command(command),
        probe=probe,
        timeout=timeout,
        budget=budget,
        workers=workers,
        fresh=fresh,
        in_order=in_order,
        stop_at_failure=fail_fast,
        offset_seeds=offset_seeds,
    )
    with errors_in_summary("stress"):
        project = open_project(python=python)
        code = code_of(project.folder)
        with long_progress("Stressing") as progress:
            result = running.stress(trial, project, changed, _options_to_repeat(trial, command, python), progress)
    if as_json:
        print_json(_document(result, this_platform(platform), code))
    else:
        say("\n".join(wording.describe(result)))
    if has_summary():
        _tell_the_job(result, as_json)
    # With other seeds or in another order it is not what CI runs, so its failures are no evidence against that.
    if store and not offset_seeds and not in_order:
        running.keep(result, trial, project, this_platform(platform), code)
    if result.outcome.interrupted:
        raise typer.Exit(130)
    if result.failed:
        raise typer.Exit(1)


def _tell_the_job(result: running.Stress, as_json: bool) -> None:
    """On Actions, gives the result in the job's summary, and in its log too if the JSON took standard output."""
    if as_json:
        warn("\n".join(wording.describe(result)))
    errors = [(file, cut_start(failure.excerpt, _MAX_EXCERPT)) for file, failure in result.outcome.errors.items()]
    add_to_summary(
        "summary-stress.md",
        headline=wording.headline(result),
        python=result.python,
        errors=errors,
        tests=list(wording.describe_tests(result)),
        remarks=list(wording.remarks(result)),
    )


def _options_to_repeat(trial: Trial, command: str | None, python: str | None) -> list[str]:
    """Gives the options that the command which repeats a failure needs too."""
    options = []
    if command:
        options += ["--command", command]
    if python:
        options += ["--python", python]
    if trial.timeout:
        options += ["--timeout", f"{trial.timeout:g}"]
    if trial.fresh:
        options.append("--fresh")
    if trial.offset_seeds:
        options.append("--offset-seeds")
    return options


def _document(result: running.Stress, platform: str, code: tuple[str | None, str]) -> dict[str, object]:
    outcome = result.outcome
    commit, edit = code
    errors = [
        {"file": file, "signature": failure.signature, "excerpt": failure.excerpt}
        for file, failure in outcome.errors.items()
    ]
    return {
        "tests": result.tests,
        "errors": errors,
        "skipped_files": [{"file": file, "reason": reason} for file, reason in outcome.skipped_files.items()],
        "notes": outcome.notes,
        "out_of_time": outcome.out_of_time,
        "interrupted": outcome.interrupted,
        "seconds": outcome.seconds,
        "platform": platform,
        "commit": commit,
        "edit": edit,
    }
