import os

import numpy as np

from bot.probe.snapshots.process import ProcessSnapshot


def test_settings_are_put_back_and_no_value_is_reported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOME_TOKEN", "before")
    (tmp_path / "gone").mkdir()
    with np.errstate(all="warn"):
        snapshot = ProcessSnapshot(only=None)
        np.seterr(all="raise")
        os.environ["SOME_TOKEN"] = "hunter2"
        os.chdir("gone")
        (tmp_path / "gone").rmdir()
        differences = list(snapshot.differences())
        for difference in differences:
            difference.put_back()
        assert list(snapshot.differences()) == []
    assert [difference.key for difference in differences] == ["folder", "errstate", "environment:SOME_TOKEN"]
    assert "hunter2" not in repr([difference.facts for difference in differences])
