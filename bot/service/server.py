"""Starts the service's parts, and stops them."""

import logging
import os
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from flask import Flask
from waitress.server import BaseWSGIServer, MultiSocketServer, create_server

from bot.collect.run import has_sources
from bot.history.store import History
from bot.service.access import Access, secret_from
from bot.service.live import LiveReport
from bot.service.schedule import Schedule, Task, crons_of, utc_now
from bot.service.subprocesses import PASSWORD_VARIABLE, SECRET_VARIABLE, Subprocesses
from bot.service.web import create_app
from bot.service.webhooks import MAX_BYTES, Webhooks
from bot.settings.cron import Cron
from bot.settings.load import Settings
from collectors.errors import UserError

log = logging.getLogger(__name__)

Server = BaseWSGIServer | MultiSocketServer
THREADS = 8
WARM_SECONDS = 60


def serve(history: History, settings: Settings, root: Path, *, apply: bool) -> None:
    """Returns after SIGTERM or an interrupt. It must be called in the main thread."""
    service, repository = settings.service, settings.github_repository
    access = Access(secret_from(PASSWORD_VARIABLE), service.public)
    access.check_address(service.host)
    # Empty, as env.example has it, switches webhooks off. Blank would be a secret that anyone can guess.
    secret = secret_from(SECRET_VARIABLE) if os.environ.get(SECRET_VARIABLE) else None
    if repository:
        history.claim(repository)
    elif apply:
        raise UserError("--apply needs a repository: set `repository` in the settings, or GITHUB_REPOSITORY")
    crons = crons_of(
        service, has_sources=has_sources(settings), has_repository=bool(repository), wants_digest=settings.policy.digest
    )
    commands = Subprocesses(apply=apply, timeout=60 * service.timeout_minutes)
    webhooks = Webhooks(secret, settings, commands, history)
    live = LiveReport(history, settings, root, crons.get(Task.COLLECT))
    server = _listen(create_app(live, access, webhooks), service.host, service.port)
    _announce(crons, apply=apply, has_secret=bool(secret))
    with _working(Schedule(crons, commands, history), commands, webhooks, live):
        log.info("The report is at %s", _address(server))
        server.run()
    log.info("Stopped.")


def _listen(app: Flask, host: str, port: int) -> Server:
    try:
        return create_server(
            app,
            host=host,
            port=port,
            threads=THREADS,
            max_request_body_size=MAX_BYTES,
            ident="flakewarden",
            clear_untrusted_proxy_headers=False,  # `Access` refuses by them, and nothing believes them
        )
    except (OSError, ValueError) as error:
        raise UserError(
            f"cannot listen on {host}, port {port}: {error}. Choose another with --host or --port"
        ) from error


def _address(server: Server) -> str:
    addresses = server.effective_listen if isinstance(server, MultiSocketServer) else [server.getsockname()]
    host, port = (addresses or [])[0]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def _announce(crons: Mapping[Task, Cron], *, apply: bool, has_secret: bool) -> None:
    for task, cron in crons.items():
        log.info("%s: next at %s UTC", task, f"{cron.after(utc_now()):%Y-%m-%d %H:%M}")
    if Task.COLLECT not in crons:
        log.info("Nothing is collected: the settings name no source, or no schedule.")
    if not apply:
        log.info("Nothing is written to GitHub without --apply.")
    if not has_secret:
        log.info("Webhooks are refused until %s is set.", SECRET_VARIABLE)


@contextmanager
def _working(schedule: Schedule, commands: Subprocesses, webhooks: Webhooks, live: LiveReport) -> Iterator[None]:
    def stop(*_: object) -> None:
        if not commands.stopping.is_set():  # a second signal must not cut the clean-up short
            commands.stopping.set()
            raise SystemExit(0)  # waitress takes this as the end of `run`

    def keep_warm() -> None:
        while not commands.stopping.is_set():
            live.warm()
            commands.stopping.wait(WARM_SECONDS)

    worker, scheduler = threading.Thread(target=webhooks.work_until_stopped), schedule.scheduler()
    try:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup means what it says
                signal.signal(number, stop)
        threading.Thread(target=keep_warm, daemon=True).start()
        worker.start()
        scheduler.start()
        yield
    finally:
        commands.stopping.set()
        if scheduler.running:
            scheduler.shutdown()
        if worker.is_alive():
            worker.join()
