"""`flakewarden verify`: tells a cure of a flaky test from a change that only makes it green."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import MAX_RUNS, BudgetOption, PythonOption, TimeoutOption, WorkersOption, split_command
from bot.cli.printing.console import JsonFlag, long_progress, print_json, say
from bot.fix.measure import known_failures
from bot.settings.load import load_settings
from bot.support.environment import named_platform
from bot.trials.model import MAX_SEED
from bot.verify.model import FixVerdict, Verification, VerifyRequest
from bot.verify.verifying import verify_test

app = typer.Typer()


@app.command()
def verify(
    test: Annotated[str, typer.Argument(help="A test, as its runner names it at the base.")],
    base: Annotated[str, typer.Option(metavar="REF", help="A commit from before the change, at which it is flaky.")],
    runs: Annotated[
        int | None,
        typer.Option("--runs", "-n", min=20, max=MAX_RUNS, help="Runs at the base, and at least as many after."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=MAX_SEED, help="A seed with which it is known to fail at the base.")
    ] = None,
    after: Annotated[
        list[str] | None, typer.Option(metavar="TEST", help="A test that has to run first. Can be repeated.")
    ] = None,
    offset_seeds: Annotated[bool, typer.Option("--offset-seeds", help="Vary the seeds that the test sets.")] = False,
    command: Annotated[str | None, typer.Option(help="C++: the command that runs the test.")] = None,
    python: PythonOption = None,
    workers: WorkersOption = None,
    timeout: TimeoutOption = None,
    budget: BudgetOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Judge whether the work tree cures a flaky test, or only hides its failures."""
    settings = load_settings()
    seeds = list(known_failures.from_history(test, named_platform(None), settings).seeds)
    if seed is not None and seed not in seeds:
        seeds.append(seed)
    request = VerifyRequest(
        folder=Path.cwd(),
        test=test,
        base=base,
        python=python,
        runs=runs,
        seeds=seeds,
        after=after or (),
        offset_seeds=offset_seeds,
        command=split_command(command) if command is not None else None,
        budget=budget,
        workers=workers,
        timeout=timeout,
    )
    verification = verify_test(request, settings, long_progress)
    if as_json:
        print_json(verification)
    else:
        print_verification(verification)
    if verification.verdict is not FixVerdict.CURED:
        raise typer.Exit(1)


def print_verification(verification: Verification) -> None:
    say(f"{verification.test}: {verification.verdict.replace('_', ' ')}")
    say(verification.reason)
    for line in verification.evidence:
        say(f"  - {line}")
    if verification.repeat:
        say(f"Repeat a failure: {verification.repeat}")
    if verification.next_step:
        say(f"Next: {verification.next_step}")
