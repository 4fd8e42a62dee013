import pytest

from bot.policy.commands.syntax import read_command


@pytest.fixture(autouse=True)
def quiet(world):
    world.policy(digest=False, tolerance_prs=False)


@pytest.mark.parametrize(
    ("body", "command"),
    [
        ("/flakewarden fix", ("fix", "", None)),
        (
            "Thanks!\r\n/FlakeWarden Stress `a.py::t[x on y]` on linux (3.12)\r\n",
            ("stress", "a.py::t[x on y]", "linux (3.12)"),
        ),
        ("/flakewarden unskip --platform rocm", ("unskip", "", "rocm")),
        ("> /flakewarden ignore", None),
        ("```\n/flakewarden ignore\n```", None),
        ("<!--\n/flakewarden ignore\n-->", None),
        ("Try /flakewarden ignore", None),
        ("/flakewardens ignore", None),
    ],
)
def test_what_is_a_command(body, command):
    assert read_command(body) == command
