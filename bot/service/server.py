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

from bot.collect.sources import has_sources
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
    """Runs the service until SIGTERM or an interrupt. It must be called in the main thread."""
    service = settings.service
    access = Access(secret_from(PASSWORD_VARIABLE), service.public)
    access.check_address(service.host)
    secret = _webhook_secret()
    repository = settings.github_repository
    if repository:
        history.claim(repository)
    elif apply:
        raise UserError("--apply needs a repository: set `repository` in the settings, or GITHUB_REPOSITORY")

    crons = crons_of(
        service, has_sources=has_sources(settings), has_repository=bool(repository), wants_digest=settings.policy.digest
    )
    subprocesses = Subprocesses(apply=apply, timeout=60 * service.timeout_minutes)
    schedule = Schedule(crons, subprocesses, history)
    webhooks = Webhooks(secret, settings, subprocesses, history)
    live = LiveReport(history, settings, root, crons)
    server = _listen(create_app(live, access, webhooks), service.host, service.port)

    _announce(crons, apply=apply, has_secret=bool(secret))
    with _background_work(schedule, webhooks, live, subprocesses.stopping):
        log.info("The report is at %s", _address(server))
        server.run()
    log.info("Stopped.")


def _webhook_secret() -> str | None:
    if not os.environ.get(SECRET_VARIABLE):  # empty, as env.example has it, switches webhooks off
        return None
    return secret_from(SECRET_VARIABLE)  # this refuses a blank one, which anyone could guess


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
    if isinstance(server, MultiSocketServer):  # a name such as localhost can stand for several addresses
        addresses = server.effective_listen or []
        return _url(*addresses[0])
    return _url(*server.getsockname())


def _url(host: str, port: int | str) -> str:
    if ":" in host:  # IPv6
        host = f"[{host}]"
    return f"http://{host}:{port}/"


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
def _background_work(
    schedule: Schedule, webhooks: Webhooks, live: LiveReport, stopping: threading.Event
) -> Iterator[None]:
    """Runs the threads that work beside the web server, and waits for their commands to end afterwards."""
    webhook_worker = threading.Thread(target=webhooks.work_until_stopped)
    scheduler = schedule.scheduler()
    try:
        _stop_on_signals(stopping)
        threading.Thread(target=_keep_warm, args=[live, stopping], daemon=True).start()
        webhook_worker.start()
        scheduler.start()
        yield
    finally:
        stopping.set()
        if scheduler.running:
            scheduler.shutdown()
        if webhook_worker.is_alive():
            webhook_worker.join()


def _stop_on_signals(stopping: threading.Event) -> None:
    def stop(*_: object) -> None:
        if not stopping.is_set():  # a second signal must not cut the clean-up short
            stopping.set()
            raise SystemExit(0)  # waitress takes this as the end of `run`

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # under nohup, a hang-up stays ignored
        signal.signal(signal.SIGHUP, stop)


def _keep_warm(live: LiveReport, stopping: threading.Event) -> None:
    while not stopping.is_set():
        live.warm()
        stopping.wait(WARM_SECONDS)
