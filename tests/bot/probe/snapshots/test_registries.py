import logging
import sys
from types import ModuleType
from unittest import mock

from bot.probe.snapshots.registries import LoggersSnapshot, MocksSnapshot, ModulesSnapshot


def put_back(snapshot):
    differences = list(snapshot.differences())
    for difference in differences:
        difference.put_back()
    assert list(snapshot.differences()) == []
    return [difference.key for difference in differences]


def test_mocks_that_were_started_on_top_of_each_other_are_stopped():
    target = mock.Mock(limit=1)
    snapshot = MocksSnapshot()
    mock.patch.object(target, "limit", 2).start()
    mock.patch.object(target, "limit", 3).start()
    assert put_back(snapshot) == ["mock:limit"]
    assert target.limit == 1


def test_a_logger_that_did_not_exist_is_made_as_new():
    snapshot = LoggersSnapshot()
    logging.getLogger("registries.unchanged")
    logger = logging.getLogger("registries.changed")
    logger.setLevel(logging.CRITICAL)
    logger.propagate = False
    assert put_back(snapshot) == ["log_level:registries.changed", "logger:registries.changed"]


def test_a_stand_in_for_a_module_is_a_change_and_an_import_is_not(monkeypatch):
    snapshot = ModulesSnapshot()
    monkeypatch.setitem(sys.modules, "newly_imported", logging)
    assert put_back(snapshot) == []
    sys.modules["stand_in"] = ModuleType("stand_in")
    assert put_back(snapshot) == ["modules"]
