"""What is being done about an incident."""

from bot.report.handling import handling_of
from bot.report.side_data import SideData
from bot.settings.load import Settings
from bot.verdicts.model import Basis, State, Verdict


def test_an_issue_about_another_platform_is_not_shown_and_an_open_one_comes_first(history, tmp_path):
    closed, opened = {"number": 1, "url": None, "closed": True}, {"number": 2, "url": None, "closed": False}
    history.put_note("ledger", "issues", {"a": closed | {"by_platform": {"cpu": closed, "arm": closed, "gpu": opened}}})

    def issue_on(*platforms):
        verdicts = [
            Verdict(test="a", platform=name, state=State.FLAKY, basis=Basis.SCATTER, reason="") for name in platforms
        ]
        return handling_of(verdicts, SideData(history, Settings(), tmp_path)).issue

    assert [issue_on("rocm"), issue_on("cpu"), issue_on("cpu", "arm", "gpu")] == [None, closed, opened]
