import pytest

from bot.service import live as live_module
from tests.support import sample_history as sample
from tests.support.sample_history import MATMUL
from tests.support.service import eventually

pytestmark = pytest.mark.slow


def test_verdicts_are_judged_again_only_when_the_jobs_change(start, history, monkeypatch):
    judged, assess = [], live_module.Assessment
    monkeypatch.setattr(live_module, "Assessment", lambda *given: judged.append(1) or assess(*given))
    client = start()
    first = eventually(lambda: (answer := client.get("/tests.js")).status_code == 200 and answer)
    history.put_note("service", "collect", {})
    assert client.get("/tests.js", headers={"If-None-Match": first.headers["ETag"]}).status_code == 304
    sample.add(history, 0, [sample.failed(MATMUL, sample.NAN)])
    eventually(lambda: "test_matmul" in client.get("/").text)
    assert len(judged) == 2
