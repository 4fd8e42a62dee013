import pytest

from bot.fix.changes import apply_changes, parse_changes
from bot.fix.model import FlakeCause
from bot.settings.load import Settings
from tests.support.tolerances import added, fix, write

pytestmark = pytest.mark.slow


def test_one_case_gets_one_patch_for_its_bound_and_its_tolerance(tmp_path):
    source = """\
        import numpy as np
        import pytest

        least = 0.9


        def check(score):
            assert least < score


        @pytest.mark.parametrize("size", [150, 1500])
        def test_fit(size):
            check(np.random.binomial(size, 0.945) / size)
            np.testing.assert_allclose(np.random.rand(size).mean(), 0.5, atol=0.05)


        def test_other():
            check(0.91)
        """
    write(tmp_path, {"test_a.py": source, ".editorconfig": "[*]\nmax_line_length = off\n"})
    proposal = fix(tmp_path, "test_a.py::test_fit[150]", runs=300)
    assert (proposal.verified, proposal.cause) == (True, FlakeCause.SAMPLING), proposal.reason
    assert "extrapolation" in proposal.reason
    assert any("caught a planted shift" in sentence for sentence in proposal.evidence)
    assert sum("if size == 150 else" in line for line in added(proposal.diff)) == 2

    records = proposal.document()["changes"]
    assert {record["kind"] for record in records} == {"bound", "tolerance"}
    derived = apply_changes(lambda file: (tmp_path / file).read_bytes(), parse_changes(records), Settings())
    assert derived == proposal.texts
