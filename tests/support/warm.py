"""Runs the real command in forks of one process that has imported it all, where things can be made to go wrong.

    with Warm() as warm:
        calm = warm.run(["ingest", "logs"], folder)
        warm.run(["ingest", "logs"], other_folder, stop_at=len(calm.points) // 2)

A *point* is a moment at which the command touches the world: before an SQL statement or a commit, before an HTTP
request and after its reply, and before a file is written, moved or removed.
"""

import ctypes
import gc
import json
import os
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from dataclasses import dataclass
from datetime import timedelta
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[2]
WITHOUT_PAUSES = {"collectors.sources.http:BACKOFF_SECONDS": 0, "bot.github.client:PAUSES": [0, 0]}
_LATE_IMPORTS = (
    "bot.cycle.online",
    "bot.executors.choose",
    "collectors.runners.core.log_reader",
    "collectors.runners.junit.reader",
)
_LATE_LIBRARIES = (
    "alembic.command",
    "pandas",
    "psycopg",
    "scipy.special",
    "sqlalchemy.dialects.postgresql.psycopg",
    "sqlalchemy.dialects.sqlite",
)
_FILE_EVENTS = {"os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.chmod", "subprocess.Popen"}
_OURS = ("GITHUB_", "JENKINS_", "FLAKEWARDEN_")


@dataclass(frozen=True)
class Ended:
    status: int  # minus the signal, if one ended it
    stdout: str
    stderr: str
    points: list[str]
    cpu_seconds: float
    megabytes: float

    @property
    def crashed(self):
        return any(sign in self.stderr for sign in ("Traceback (most recent call last)", "Exception ignored"))


class Warm:
    def __enter__(self):
        self._scratch = tempfile.TemporaryDirectory()
        environment = {name: value for name, value in os.environ.items() if not name.startswith(_OURS)}
        self._unheard = socket.socket()  # a forgotten stand-in must not reach the real GitHub
        self._unheard.bind(("127.0.0.1", 0))
        environment["GITHUB_API_URL"] = f"http://127.0.0.1:{self._unheard.getsockname()[1]}"
        environment["OPENBLAS_NUM_THREADS"] = "1"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._server = subprocess.Popen([sys.executable, "-m", __name__], cwd=ROOT, env=environment, **pipes)
        return self

    def __exit__(self, *error):
        self._server.communicate()
        self._scratch.cleanup()
        self._unheard.close()

    def start(self, arguments, folder, variables=None, **trouble):
        """Gives the function that waits for its end. `_prepare_trouble` lists the kinds of trouble."""
        records = Path(tempfile.mkdtemp(dir=self._scratch.name))
        order = {"arguments": arguments, "folder": folder, "variables": variables or {}, "records": records}
        process = self._ask(order | trouble)

        def wait():
            status, *cost = self._ask(process)
            out, errors, points = ((records / name).read_text(errors="replace") for name in ("1", "2", "points"))
            return Ended(status, out, errors, points.splitlines(), *cost)

        return wait

    def run(self, *arguments, **trouble):
        return self.start(*arguments, **trouble)()

    def run_undisturbed(self, arguments, folder, environment):
        """As the executable would run: with just this environment, with its own constants, and unwatched."""
        return self.run(arguments, folder, environment, undisturbed=True)

    def _ask(self, question):
        print(json.dumps(question, default=str), file=self._server.stdin, flush=True)
        return json.loads(self._server.stdout.readline())


def _serve():
    gc.disable()  # only until the imports are done
    from bot.cli.app import build_app

    build_app("")
    for name in _LATE_IMPORTS + _LATE_LIBRARIES:
        import_module(name)
    gc.freeze()
    gc.enable()
    for question in map(json.loads, sys.stdin):
        if isinstance(question, int):
            _, status, usage = os.wait4(question, 0)
            answer = [os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024]
        elif not (answer := os.fork()):
            os._exit(_exit_status(question))
        print(json.dumps(answer), flush=True)


def _exit_status(order):
    """As the interpreter would end, less the tenth of a second that it takes to unload its modules."""
    try:
        try:
            _run_command(**order)
        except SystemExit as end:
            sys.stdout.flush()
            return end.code or 0
    except BaseException:
        traceback.print_exc()
    return 1


def _run_command(arguments, folder, variables, records, undisturbed=False, **trouble):
    from bot.cli import main

    os.setsid()
    os.chdir(folder)
    if undisturbed:
        os.environ.clear()
    os.environ.update({name: str(value) for name, value in variables.items()})
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number in (1, 2):
        os.dup2(os.open(f"{records}/{number}", os.O_WRONLY | os.O_CREAT), number)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    points = os.open(f"{records}/points", os.O_WRONLY | os.O_CREAT)
    if not undisturbed:
        _prepare_trouble(points, **trouble)
    sys.argv = ["flakewarden", *map(str, arguments)]
    main()


def _prepare_trouble(
    points,
    stop_at=None,  # the index of a point
    stop_with=signal.SIGKILL,
    largest_file=None,  # in bytes: a write past it fails, as on a full disk
    unprivileged=False,  # so that root too obeys the modes of files
    constants=None,  # by "module:NAME"; a length of time is given in seconds
):
    for name, value in (WITHOUT_PAUSES | (constants or {})).items():
        module, _, constant = name.partition(":")
        is_time = isinstance(getattr(import_module(module), constant), timedelta)
        setattr(import_module(module), constant, timedelta(seconds=value) if is_time else value)
    if largest_file is None:
        _watch(_Points(points, stop_at, stop_with))
    else:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    if unprivileged and os.getuid() == 0:
        header, no_capabilities = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(header, no_capabilities) == 0


class _Points:
    def __init__(self, record, stop_at, stop_with):
        self._record, self._stop_at, self._stop_with = record, stop_at, stop_with
        self._process, self._passed, self._lock = os.getpid(), 0, threading.RLock()

    def __call__(self, kind, what=""):
        if os.getpid() != self._process:
            return
        with self._lock:
            os.write(self._record, f"{kind} {' '.join(str(what).split())[-100:]}\n".encode(errors="replace"))
            self._passed += 1
            if self._passed - 1 == self._stop_at:
                # A terminal interrupts the whole group. A kill is for the one process, whose children must notice.
                (os.killpg if self._stop_with == signal.SIGINT else os.kill)(self._process, self._stop_with)


def _watch(point):
    from http.client import HTTPConnection

    import sqlalchemy as sa

    def on_audit(event, details):
        if event in _FILE_EVENTS or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
            point("file", f"{event} {details[0]}")

    def putrequest(connection, method, url, *more, send=HTTPConnection.putrequest, **options):
        point("request", f"{method} {url.partition('?')[0]}")
        send(connection, method, url, *more, **options)

    def getresponse(connection, receive=HTTPConnection.getresponse):
        reply = receive(connection)
        point("reply", reply.status)
        return reply

    sys.addaudithook(on_audit)
    HTTPConnection.putrequest, HTTPConnection.getresponse = putrequest, getresponse
    sa.event.listen(sa.Engine, "before_cursor_execute", lambda *call: point("sql", call[2][:60]))
    sa.event.listen(sa.Engine, "commit", lambda _: point("sql", "COMMIT"))


if __name__ == "__main__":
    _serve()
