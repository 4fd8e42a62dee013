import pytest

from bot.fix.writing import write_patch
from collectors.errors import UserError


def test_a_file_saved_meanwhile_is_not_overwritten(tmp_path):
    (tmp_path / "t.py").write_text("theirs")
    with pytest.raises(UserError, match="changed while"):
        write_patch(tmp_path, {"t.py": b"ours"}, {"t.py": b"measured"})
    assert (tmp_path / "t.py").read_text() == "theirs"
