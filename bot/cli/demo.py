"""`flakewarden demo`: the local commands, one after another, on a sample project."""

import shlex
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.printing.console import progress, say
from bot.onboarding.demo import COMMITS, MANIFEST, environment, make_project

app = typer.Typer()

# What each step is for, the platform that it runs on, and its command.
_STEPS = (
    ("Read the logs.", "cpu", f"ingest --manifest {MANIFEST}"),
    ("Tell the flaky test from the broken one.", "cpu", "status"),
    ("See why it fails.", "cpu", "show test_matmul --platform cpu"),
    ("Write a page for the team.", "cpu", "report --out report"),
    ("Run the skipped test on ROCm, and re-enable it.", "rocm", "skips trial --platform rocm --write"),
    ("A real bug gets no looser tolerance.", "cpu", "fix tests/test_kernels.py::test_variance --runs 100"),
    ("Rounding noise gets a measured one.", "cpu", "fix tests/test_kernels.py::test_matmul --write"),
)


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="The folder for the sample project.")] = Path("flakewarden-demo"),
) -> None:
    """Tell the whole story on a small sample project, offline."""
    with progress("Running the sample project's CI", COMMITS) as advance:
        jobs = make_project(out, advance)
    say(f"Made a small numpy project in {out}, and ran its tests {jobs} times over {COMMITS} commits.")
    for why, platform, command in _STEPS:
        print(f"\n# {why}\n$ flakewarden {command}", flush=True)
        variables = environment(platform) | {"VIRTUAL_ENV": sys.prefix}  # the sample's tests run in our own Python
        done = subprocess.run(
            [sys.executable, "-P", "-m", "bot", *shlex.split(command)], cwd=out, env=variables, check=False
        )
        if done.returncode:
            raise typer.Exit(done.returncode)
    say(f"\nThe report is at {(out / 'report' / 'index.html').resolve().as_uri()}")
