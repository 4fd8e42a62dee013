"""One history, as the pages, the CSV file and `status` tell it."""

import csv
import io
import json
import re

import pytest

from bot.cli.printing.status import print_document, print_one_screen
from bot.settings.load import Settings
from bot.verdicts.assessment import Assessment
from bot.verdicts.model import State
from tests.support import sample_history as sample
from tests.support.report_pages import listed, page, page_of, ranked, text

pytestmark = pytest.mark.slow


def test_the_pages_and_the_csv_agree_with_status(history, write, capsys):
    sample.fill(history)
    site = write()
    assessment = Assessment(history.snapshot(), Settings())
    verdicts = [verdict for verdict in assessment.verdicts if verdict.state is not State.STABLE]
    print_document(assessment, list(assessment.all_incidents.values()), verdicts)
    status = json.loads(capsys.readouterr().out)

    table = list(csv.DictReader(io.StringIO((site / "tests.csv").read_text(encoding="utf-8-sig"))))
    for row, line in zip(status["tests"], table, strict=True):
        for key in ("test", "platform", "verdict", "runs", "failures", "incident", "failing_since", "reason"):
            assert line[key] == str(row[key] or "")
        counts = f"{row['failures']} of {row['runs']}"
        in_list = listed(site)[row["test"], row["platform"]]
        assert (in_list["state"], in_list["counts"], in_list["incident"]) == (row["verdict"], counts, row["incident"])
        assert f"{in_list['percent']} {counts} runs" in text(page(site, page_of(row["test"])))

    for item, incident in zip(ranked(site), status["incidents"], strict=True):
        assert item.xpath("string(.//h2)") == incident["title"]
        assert f"Since {incident['since'][:10]}" in text(item)
        assert f"Recent cost {incident['red_jobs']} red job" in text(item)

    print_one_screen(assessment, assessment.incidents, verdicts, room=24)
    totals = re.findall(r"(\d+) (broken|flaky|suspect)", capsys.readouterr().out.splitlines()[-1])
    for name in ("index.html", "tests.html"):
        tiles = page(site, name).xpath("//a[@data-verdict][b != '0']")
        assert [(tile.findtext("b"), tile.get("data-verdict")) for tile in tiles] == totals
