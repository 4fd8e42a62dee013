import pytest
from typer.testing import CliRunner

from bot.cli.app import build_app
from collectors.errors import UserError


@pytest.fixture
def call(tmp_path, monkeypatch):
    """Runs a command in this process, and gives what it printed or refused with. Any other exception fails the test."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        try:
            return CliRunner().invoke(build_app(arguments[0]), arguments, catch_exceptions=False).output
        except UserError as error:
            return f"refused: {error}"

    return call
