import pytest

from bot.history.store import open_history
from tests.support.postgres import new_postgres_database


@pytest.fixture(params=["sqlite", "postgresql"])
def where(request, tmp_path):
    if request.param == "sqlite":
        yield str(tmp_path / "history.db")
    else:
        with new_postgres_database() as url:
            yield url


@pytest.fixture
def history(where):
    with open_history(where) as opened:
        yield opened
