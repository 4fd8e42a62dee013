"""`flakewarden demo`: the local commands, one after another, on a sample project."""

import shlex
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from bot.cli.printing.console import progress, say
from bot.onboarding.demo import COMMITS, MANIFEST, environment, huge_tolerance, make_project

app = typer.Typer()

_MATMUL = "tests/test_kernels.py::test_matmul"
_VERIFY = f"verify {_MATMUL} --base HEAD --runs 100"


class _Step(NamedTuple):
    """One command of the story."""

    why: str
    command: str
    platform: str = "cpu"
    with_huge_tolerance: bool = False  # for this step only, which must then exit with 1


_STEPS = (
    _Step("Read the logs.", f"ingest --manifest {MANIFEST}"),
    _Step("Tell the flaky test from the broken one.", "status"),
    _Step("See why it fails.", "show test_matmul --platform cpu"),
    _Step("Write the report: what to fix first, and a page for each incident.", "report --out report"),
    _Step("Run the skipped test on ROCm, and re-enable it.", "skips trial --platform rocm --write", platform="rocm"),
    _Step("A real bug gets no looser tolerance.", "fix tests/test_kernels.py::test_variance --runs 100"),
    _Step("Somebody turns the flaky test green with atol=1. That is no cure.", _VERIFY, with_huge_tolerance=True),
    _Step("Rounding noise gets a measured tolerance.", f"fix {_MATMUL} --write"),
    _Step("That is a cure.", _VERIFY),
)


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="The folder for the sample project.")] = Path("flakewarden-demo"),
) -> None:
    """Tell the whole story on a small sample project, offline."""
    with progress("Running the sample project's CI", COMMITS) as advance:
        jobs = make_project(out, advance)
    say(f"Made a small numpy project in {out}, and ran its tests {jobs} times over {COMMITS} commits.")
    for step in _STEPS:
        print(f"\n# {step.why}\n$ flakewarden {step.command}", flush=True)
        variables = environment(step.platform) | {"VIRTUAL_ENV": sys.prefix}  # the sample's tests run in our own Python
        command = [sys.executable, "-P", "-m", "bot", *shlex.split(step.command)]
        with huge_tolerance(out) if step.with_huge_tolerance else nullcontext():
            status = subprocess.run(command, cwd=out, env=variables, check=False).returncode
        expected_status = 1 if step.with_huge_tolerance else 0
        if status != expected_status:
            raise typer.Exit(status or 1)
    say(f"\nThe report is at {(out / 'report' / 'index.html').resolve().as_uri()}")
