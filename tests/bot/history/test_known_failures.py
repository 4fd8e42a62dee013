import pytest

from bot.fix.measure.known_failures import from_logs
from bot.quarantine.known_failures import from_log
from bot.settings.load import Settings
from collectors.errors import UserError
from tests.support.jenkins import Jenkins

LOG = """\
[==========] Running 1 test from 1 test suite.
[ RUN      ] Fit.Slope
fit_test.cc:5: Failure
The difference between slope and 0.75 is 0.25, which exceeds 1e-8, where
slope evaluates to 1,
0.75 evaluates to 0.75, and
1e-8 evaluates to 1e-08.
[  FAILED  ] Fit.Slope (0 ms)
[==========] 1 test from 1 test suite ran. (0 ms total)
"""


def test_both_commands_read_the_same_failure_from_a_file_and_from_a_url(tmp_path, monkeypatch):
    (tmp_path / "ci.log").write_text(LOG)
    (signature,) = from_logs([str(tmp_path / "ci.log")], "Fit::Slope", Settings())
    with Jenkins() as jenkins:
        for name, value in jenkins.environment.items():
            monkeypatch.setenv(name, value)
        jenkins.add_build("fit", LOG)
        for log in (str(tmp_path / "ci.log"), f"{jenkins.url}/job/fit/1/"):
            assert from_logs([log], "Fit::Slope", Settings()) == [signature]
            assert from_log("Fit::Slope", log, Settings()).signatures == [signature]


def test_a_refusal_names_a_url_without_its_query(monkeypatch):
    with Jenkins() as jenkins:
        for name, value in jenkins.environment.items():
            monkeypatch.setenv(name, value)
        jenkins.add_build("fit", LOG)
        url = f"{jenkins.url}/job/fit/1/"
        with pytest.raises(UserError) as refusal:
            from_log("Fit::Other", f"{url}?t=letmein", Settings())
        with pytest.raises(UserError) as refusal_to_fix:
            from_logs([f"{url}?t=letmein"], "Fit::Other", Settings())
    assert str(refusal.value).startswith(f"{url} shows no failure of Fit::Other.")
    assert str(refusal_to_fix.value).startswith(f"{url} shows no failure of Fit::Other.")
