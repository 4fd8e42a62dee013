import pytest

from bot.settings.load import load_settings
from collectors.errors import UserError


def test_settings_are_found_from_below_and_map_platforms(tmp_path):
    text = '\ufeff[tool.flakewarden.platforms.rocm]\r\njobs = ["*ROCm*"]\r\n'
    (tmp_path / "pyproject.toml").write_bytes(text.encode())
    (tmp_path / "tests").mkdir()
    assert load_settings(tmp_path / "tests").platform_of("linux-rocm / test (1/2)") == "rocm"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[verdicts]\nbroken_afer = 3", "unknown key verdicts.broken_afer"),
        ("[verdicts]\noutage_share = 30", "verdicts.outage_share = 30"),
        ("repository = shop", "not valid TOML.*line 1"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, words):
    (tmp_path / "flakewarden.toml").write_text(text)
    with pytest.raises(UserError, match=words):
        load_settings(tmp_path)
