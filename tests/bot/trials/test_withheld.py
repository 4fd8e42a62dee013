"""A test that lacked a withheld variable is no evidence."""

import pytest

from bot.stress.store import report_of
from bot.trials.local import require_tests
from collectors.errors import UserError
from tests.support.trial_project import Sample

pytestmark = pytest.mark.slow


@pytest.fixture
def sample(tmp_path):
    return Sample(tmp_path)


def test_a_withheld_variable_is_named_and_its_failures_are_no_evidence(sample, monkeypatch):
    for name in ("MAX_TOKEN_COUNT", "GITHUB_TOKEN", "OTHER_SECRET"):
        monkeypatch.setenv(name, "planted")
    source = """
        import os

        def test_needs_it(): assert os.getenv("MAX_TOKEN_COUNT")
        def test_needs_ours(): os.environ["GITHUB_TOKEN"]
        def test_does_without(): os.getenv("OTHER_SECRET")
        def test_broken(): assert False
    """
    outcome = sample.write({"test_a.py": source, "test_b.py": "import os; os.environ['OTHER_SECRET']"}).run("test_a.py")
    needs_it, needs_ours = outcome.unsettled.values()
    assert "MAX_TOKEN_COUNT. List those that they need under [trials] keep_env" in needs_it
    assert "even with keep_env: GITHUB_TOKEN" in needs_ours and "planted" not in needs_it + needs_ours
    report = report_of(outcome)
    assert [result.test for result in report.results] == ["test_a.py::test_does_without", "test_a.py::test_broken"]
    assert not report.skipped
    with pytest.raises(UserError, match=r"OTHER_SECRET.*keep_env"):
        require_tests(sample.run("test_b.py"))
