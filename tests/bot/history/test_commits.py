"""Short and full hashes of one commit."""

from bot.history.store import open_history
from tests.support.timeline import Timeline


def test_a_commit_is_one_however_many_digits_it_was_given_with(tmp_path):
    with open_history(tmp_path / "history.db") as history:
        ci = Timeline(history)
        ci.play("F", commit="9f1d8f2").play(".", commit="9f1d8f2" + "a" * 33)
        assert ci.verdict().basis == "same_code"
        ci.play(".", commit="9f1d8f2" + "b" * 33)
        assert ci.verdict().state == "suspect"
