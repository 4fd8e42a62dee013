import json
from datetime import UTC, datetime

import pytest

from collectors.errors import UserError
from collectors.sources.local.manifest import Facts, read_manifest

TIME = datetime(2026, 3, 14, 10, tzinfo=UTC)


@pytest.fixture
def manifest(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/a.log").touch()

    def read(*lines, newline="\n", encoding="utf-8"):
        texts = (line if isinstance(line, str) else json.dumps({"file": "logs/a.log"} | line) for line in lines)
        (tmp_path / "jobs.jsonl").write_bytes(newline.join(texts).encode(encoding))
        return read_manifest(tmp_path / "jobs.jsonl")

    return read


def test_a_manifest_as_people_save_it(manifest, tmp_path):
    line = {"file": "logs\\a.log", "Run": 812, "attempt": "2", "pr": "#41", "fork": "false", "commit": "ABCDEF1"}
    line |= {"branch": "refs/heads/main", "time": "14/03/2026 10:00", "url": None, "job": ""}
    facts = Facts(commit="abcdef1", branch="main", run="812", attempt=2, time=TIME, pr=41, fork=False)
    path = tmp_path / "logs/a.log"
    assert manifest(line, " ", {}, newline="\r\n", encoding="utf-8-sig") == [(path, facts), (path, Facts())]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ({"fork": "ture"}, '"fork"'),
        ({"fork": []}, '"fork"'),
        ({"fork": None, "pr": 3}, '"fork"'),
        ({"frok": True}, "'frok'"),
        ('{"file": "logs/a.log", "fork": true, "Fork": false}', "twice"),
        ({"attempt": 0}, '"attempt"'),
        ({"run": {}}, '"run"'),
        ({"time": "03/04/2026"}, '"time".*could be'),
        ({"file": "gone.log"}, "gone.log does not exist"),
        ("{}", '"file" is missing'),
        ("[1]", "not a JSON object"),
        ("[" * 50_000, "not JSON"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_names_its_line_and_key(manifest, line, words):
    with pytest.raises(UserError, match=f"line 3: .*{words}"):
        manifest({}, "", line)
