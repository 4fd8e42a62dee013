"""Seeded damage to good input gives a result or a UserError. Set FUZZ_ROUNDS=30 for a longer search."""

import ast
import json
import os
import random
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from bot.audit.listing import list_assertions
from bot.cli.printing.parsed_file import describe, document
from bot.fix.changes import apply_changes
from bot.fix.tolerances.model import ToleranceChange
from bot.settings.load import Settings
from bot.skips.edit.addition import add_skip
from bot.skips.edit.removal import remove_skips
from bot.skips.listing import find_skips
from bot.support.strict_json import to_json
from collectors.errors import UserError
from collectors.reading import read_text
from collectors.sources.jenkins.addresses import parse_jenkins_link
from collectors.sources.links import parse_actions_link
from collectors.sources.local.manifest import read_manifest
from tests.support.fuzzing import ABSURD, damaged, samples, with_absurd_numbers
from tests.support.logs import junit_xml

pytestmark = pytest.mark.slow


ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 1))
LINKS = (
    "https://github.com/acme/shop/actions/runs/12/attempts/2/job/34?pr=5#step:3:1",
    "https://github.com/acme/shop/pull/5/checks?check_run_id=34",
    "https://ci.example.org:8443/jenkins/view/all/job/shop/job/fix%252Fa/os=linux/12/execution/node/7/log/",
    "https://[::1]/blue/organizations/jenkins/shop/detail/PR-5/12/pipeline/7",
    "https://ci.example.org/blue/rest/organizations/jenkins/pipelines/shop/branches/PR-5/runs/12/nodes/7/log/?start=0",
)
TIMES = ("2026-03-04T10:00:00+01:00", "4 March 2026 10:00 GMT+2", "Wed, 04 Mar 2026 10:00:00 -0800", "1772618400.5")
ASSERTING = """\
import numpy as np, pytest, torch
from numpy.testing import assert_allclose

TOLERANCE = 1e-5

class TestOps:
    @pytest.mark.parametrize("n", [1, 2])
    def test_a(self, n, atol=1e-8):
        assert_allclose(f(n), g(n), 1e-5, err_msg="é")  # why
        np.testing.assert_array_almost_equal(a, b, decimal=7)
        torch.testing.assert_close(
            a, (b),
            rtol=TOLERANCE * 10, atol=atol,
        )
        if n: assert f(n) == pytest.approx(1.5, rel=1e-6); self.assertAlmostEqual(a, b, places=9)
        assert np.allclose(a, b, \\
            atol=1e-9)
"""


def variants(seeds, count):
    chance = random.Random(0)
    return (damaged(chance.choice(seeds), chance, seeds) for _ in range(count * ROUNDS))


def valid_python(texts):
    for text in texts:
        with suppress(SyntaxError, ValueError):
            yield text, ast.parse(text.encode())


@pytest.mark.parametrize(
    "seeds", [samples("collectors/runners", "collectors/signatures"), [junit_xml("ab", "cd").replace("><", ">\n<")]]
)
def test_logs_and_junit_xml(seeds):
    for text in variants(seeds, 400):
        report = read_text(text)
        assert json.loads(to_json(document([report]))) and list(describe(report))
        named = [*report.passed, *report.skipped, *(result.test for result in report.results)]
        assert len(named) == len(set(named)), text


def test_links():
    understood = 0
    for link in variants(LINKS, 2000):
        with suppress(UserError):
            understood += bool(parse_actions_link(link) or parse_jenkins_link(link))
    assert understood > 500


def test_manifests(tmp_path):
    facts = {"file": "manifest", "run": "812", "attempt": 1, "pr": 41, "fork": False, "commit": "9f1d8f2"}
    times = []
    for text in variants([json.dumps(facts | {"time": time}) for time in TIMES], 600):
        (tmp_path / "manifest").write_text(text)
        with suppress(UserError):
            times += [facts.time for _, facts in read_manifest(tmp_path / "manifest") if facts.time]
    assert datetime(1971, 1, 1, tzinfo=UTC) <= min(times) <= max(times) < datetime(2100, 1, 1, tzinfo=UTC)


def test_absurd_numbers_from_a_log_to_the_report_and_the_bot(call, tmp_path):
    chance, lines = random.Random(0), []
    logs = [
        (text, results)
        for text in samples("collectors/runners", "collectors/signatures")
        if (results := read_text(text).results)
    ]
    for number, (text, results) in enumerate(chance.choices(logs, k=12 * ROUNDS)):
        passes = junit_xml([json.dumps(one.test.rpartition("::")[2])[1:-1] for one in results])
        timed = passes.replace('name="pytest"', f'time="{chance.choice(ABSURD)}"')
        for name, content in ((f"{number}.log", with_absurd_numbers(text, chance)), (f"{number}.xml", timed)):
            (tmp_path / name).write_text(content)
            time = chance.choice(["1971-01-01", "2026-03-04", "2026-03-05"])
            lines.append({"file": name, "run": name, "commit": "9f1d8f2", "attempt": 999_999_999, "time": time})
    (tmp_path / "manifest").write_text("\n".join(map(json.dumps, lines)))
    assert f"Read {len(lines)} files" in call("ingest", "--manifest", "manifest")
    assert '"verdict": "suspect"' in call("status", "--json")
    assert "index.html" in call("report", "--out", "site")
    assert "digest" in call("act", "--digest", "-v")


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
def test_a_skip_is_added_or_removed_without_breaking_the_file(tmp_path):
    settings, edited = Settings(), 0
    pieces = (piece for text in samples("bot/skips") for piece in text.split("\n=== "))
    # Many samples are diffs, of which the side before the edit is wanted.
    before = ["\n".join(line[1:] for line in piece.split("\n")[1:] if line[:1] != "+") for piece in pieces]
    seeds = [text for text, _ in valid_python([*samples("bot/skips"), *before]) if "rocm" in text.lower()]
    for text, tree in valid_python(variants(seeds, 300)):
        (tmp_path / "test_a.py").write_bytes(text.encode())
        skips = [skip for skip in find_skips(tmp_path, settings).skips if skip.editable]
        tests = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
        texts = []
        with suppress(UserError):
            texts += remove_skips(tmp_path, skips, settings).values()
        with suppress(UserError):
            texts += add_skip(tmp_path, f"test_a.py::{tests[0]}", "windows", "'", settings).values() if tests else []
        assert len(list(valid_python(texts))) == len(texts), text
        edited += len(texts)
    assert edited > 30


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
def test_a_tolerance_is_changed_without_breaking_the_file(tmp_path):
    settings, edited = Settings(), 0
    for text, tree in valid_python(variants([ASSERTING], 100)):
        (tmp_path / "t.py").write_bytes(data := text.encode())
        lines = {one.line for one in list_assertions([tmp_path], settings)[0]}
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and node.lineno in lines:
                change = ToleranceChange(
                    file="t.py", line=node.lineno, column=node.col_offset, atol=2e-4, largest=9e-5, runs=9
                )
                with suppress(UserError):
                    assert ast.dump(ast.parse(apply_changes({"t.py": data}.__getitem__, [change], settings)["t.py"]))
                    edited += 1
    assert edited > 30
