"""`flakewarden serve`: the schedule, the live report and the webhooks."""

import logging
import time
from typing import Annotated

import typer

from bot.history.store import open_history
from bot.settings.files import project_root
from bot.settings.load import load_settings

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="8080 by default; 0 takes a free one.")] = None,
    host: Annotated[str | None, typer.Option(help="The address to listen on; 127.0.0.1 by default.")] = None,
    public: Annotated[bool, typer.Option("--public", help="Let anyone read the report, with no password.")] = False,
    apply: Annotated[bool, typer.Option("--apply", help="Carry the actions out on GitHub.")] = False,
) -> None:
    """Run the schedule, the live report and GitHub's webhooks."""
    from bot.service import server  # late: `--help` lists every command, and need not load a web server

    settings = load_settings()
    overrides: dict[str, object] = {}
    if port is not None:
        overrides["port"] = port
    if host:
        overrides["host"] = host
    if public:
        overrides["public"] = True
    service = settings.service.model_copy(update=overrides)
    _start_log()
    with open_history() as history:
        server.serve(history, settings.model_copy(update={"service": service}), project_root(), apply=apply)


def _start_log() -> None:
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%SZ")
    logging.getLogger("bot.service").setLevel(logging.INFO)
    logging.getLogger("apscheduler.scheduler").setLevel(logging.ERROR)  # it warns of each tick during a long task
