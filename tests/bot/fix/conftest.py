import pytest


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch):
    """Each trial starts pytest anew, and this environment's plugins take longer to import than its runs do."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
