import json

import pytest

from tests.support import sample_history as sample
from tests.support.sample_history import CONV, MATMUL, OWN_FAULT, SOFTMAX


@pytest.mark.slow
def test_the_api(start, history, tmp_path):
    sample.fill(history)
    sample.add_notes(history, tmp_path)
    client = start()

    def get(path):
        return json.loads(client.get(f"/api/v1/{path}").text, parse_constant=pytest.fail)

    def names(query):
        return [row["test"] for row in get(f"tests?{query}")["tests"]]

    assert get("summary")["verdicts"] == {"broken": 1, "flaky": 2, "suspect": 1, "fixed": 0}
    assert names("platform=rocm") == [SOFTMAX, MATMUL]
    assert names("verdict=flaky&q=CONV") == [CONV]
    assert names("verdict=stable") == [OWN_FAULT]
    assert names("offset=1&limit=1") == [MATMUL]
    one = get(f"tests/{get('tests')['tests'][1]['id']}")
    assert (one["test"], len(one["failures"]), one["causes"][0]["diagnosis"]["code"]) == (MATMUL, 12, "near_zero")
    first = get("incidents?platform=rocm&verdict=broken")["incidents"][0]
    assert [(row["test"], row["incident"]) for row in get(f"incidents/{first['id']}")["rows"]] == [
        (SOFTMAX, first["id"])
    ]
    assert [incident["issue"] for incident in get("incidents?verdict=flaky")["incidents"]] == [12, None]
    totals = {
        "incidents": 3,
        "tests": 5,
        "causes": 3,
        "weeks": 3,
        "unread": 2,
        "quarantine": 1,
        "skips": 2,
        "headroom": 3,
        "actions": 2,
    }
    assert {name: len(get(name)[name]) for name in totals} == totals
    assert client.get("/tests.csv").text.count("\r\n") == 6


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "tests?limit=-1", 400),
        ("GET", "tests?limit=1001", 400),
        ("GET", "tests?offset=" + "9" * 5000, 400),
        ("GET", "tests?verdict=bad", 400),
        ("GET", "tests/nothing", 404),
        ("GET", "incidents/nothing", 404),
        ("GET", "nothing", 404),
        ("POST", "tests", 405),
        ("DELETE", "quarantine", 405),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_api_refuses_in_json(start, method, path, status):
    answer = start().open(f"/api/v1/{path}", method=method)
    assert answer.status_code == status and answer.json["error"]
