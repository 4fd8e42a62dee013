import sys
import threading

import pytest

from bot.service.subprocesses import Subprocesses
from tests.support.service import eventually

pytestmark = pytest.mark.slow


def running(script, **options):
    return Subprocesses(program=[sys.executable, "-c", script], **{"apply": False, "timeout": 200} | options)


def test_only_act_gets_apply_and_no_command_gets_the_services_secrets(capfd, monkeypatch):
    monkeypatch.setenv("FLAKEWARDEN_PASSWORD", "hunter2")
    monkeypatch.setenv("FLAKEWARDEN_WEBHOOK_SECRET", "hunter2")
    script = "import os, sys; print(*sys.argv[1:]); sys.exit('hunter2' in os.environ.values())"
    assert running(script).act() and running(script, apply=True).act() and running(script, apply=True).collect()
    assert capfd.readouterr().out.splitlines() == ["act", "act --apply", "collect"]
    assert not running("exit(2)").collect()


def test_a_command_that_hangs_is_ended(caplog):
    assert not running("import time; time.sleep(500)", timeout=0.1).collect()
    assert "timeout_minutes" in caplog.text


def test_stopping_ends_a_command_even_if_it_ignores_the_interrupt(tmp_path):
    ready = tmp_path / "ready"
    script = f"import signal, time; signal.signal(2, signal.SIG_IGN); open({str(ready)!r}, 'w'); time.sleep(500)"
    commands = running(script, grace=0.1)
    worker = threading.Thread(target=commands.act)
    worker.start()
    eventually(ready.exists)
    commands.stopping.set()
    worker.join(100)
    assert not worker.is_alive()
    assert not commands.collect()
