"""The typed notes: their stored kinds, keys and versions."""

from bot.history import notes


def test_a_note_is_stored_with_its_version_and_one_of_another_version_reads_as_missing(history):
    notes.SERVICE_TASKS.write(history, "collect", {"done": "2026-03-01T00:00:00+00:00"})
    history.put_note("service", "digest", {"version": 2})
    assert history.note("service", "collect") == {"version": 1, "done": "2026-03-01T00:00:00+00:00"}
    assert notes.SERVICE_TASKS.read(history, "digest") is None
    assert list(notes.SERVICE_TASKS.read_all(history)) == ["collect"]
    assert list(notes.SERVICE_TASKS.read_all(history, any_version=True)) == ["collect", "digest"]


def test_a_run_note_that_an_older_release_stored_still_reads(history):
    history.put_note("collected acme/shop", "7", {"version": 1, "choices": "ab", "time": 1.0, "complete": 2})
    assert notes.collected_runs("Acme/Shop").read(history, "7") == notes.RunNote("ab", 1.0, complete=2)


def test_a_skip_trial_is_kept_under_its_platform_and_skip_with_its_evidence(history):
    notes.write_skip_trial(history, {"platform": "rocm", "key": "a"}, {"platform": "all", "seeds": [4]})
    assert history.notes("skip-trial") == {"rocm|a": {"version": 1, "platform": "rocm", "key": "a", "seeds": [4]}}
