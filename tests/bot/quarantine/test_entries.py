import datetime
import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.history.store import open_history
from bot.quarantine.entries import HEADER, parse_list, with_entry, without
from bot.quarantine.known_failures import KnownFailures, from_history
from bot.quarantine.new_entries import CannotQuarantine, entry_for, with_retry
from bot.settings.load import Settings
from collectors.errors import UserError
from collectors.records import Kind, Signature
from tests.support.timeline import NOISE, TEST, Timeline, failed

ENTRY = entry_for(TEST, "rocm", [NOISE], "https://example.org/1", datetime.date(2026, 3, 4))
RELEASED = """\
version = 1

[[quarantine]]
test = "tests/test_ops.py::test_matmul"
platform = "rocm"
failure = "Not equal to tolerance rtol=1e-05, atol=0 (tests/test_ops.py:12)"
fingerprint = "ea2e347d97240e0e"
max_error = 3e-06
max_mismatched = 20
issue = "https://example.org/1"
date = 2026-03-04
"""


def test_a_list_in_the_first_format_is_read_and_still_excuses_its_failure():
    assert parse_list(RELEASED) == [ENTRY.model_copy(update={"rtol": None, "max_relative_error": None})]
    assert parse_list(RELEASED)[0].excuses(replace(NOISE, line=40, max_abs=2e-6, mismatched=9))


@pytest.mark.parametrize(
    "change",
    [
        {"max_abs": 4e-6},
        {"max_abs": math.nan},
        {"max_abs": None, "max_rel": None},
        {"mismatched": 400},
        {"kind": Kind.NAN},
        {"function": "helper", "file": "tests/other.py"},
        {"details": {"other_failures": 1}},
    ],
)
def test_an_entry_excuses_no_other_failure(change):
    assert not ENTRY.excuses(replace(NOISE, **change))


def hand_made(message):
    return Signature(exception="Failed", message=message, file="test_a.py", details={"source": "pytest.fail(why)"})


@pytest.mark.parametrize("got", ["nan", "NaN", "-inf", "[1.0, inf]", "Infinity"])
def test_a_nan_in_a_failures_own_words_is_never_excused(got):
    entry = with_retry(entry_for("test_a.py::test_a", None, [hand_made("got 3, want 1")]), None)
    assert entry.excuses(hand_made("got 4, want 1"))
    assert "NaN" in entry.objection(hand_made(f"got {got}, want 1"))
    with pytest.raises(UserError, match="NaN"):
        entry_for("test_a.py::test_a", None, [hand_made(f"got {got}, want 1")])


@pytest.mark.parametrize("message", ["no META-INF here", "nan.csv is empty", "over np.inf", "has_nan is unset"])
def test_a_name_that_holds_nan_or_inf_is_no_nan(message):
    assert entry_for("test_a.py::test_a", None, [hand_made(message)]).fingerprint


@pytest.mark.parametrize(
    "signature",
    [
        Signature(exception="AssertionError"),
        Signature(Kind.TIMEOUT),
        replace(NOISE, kind=Kind.SHAPE),
        replace(NOISE, max_abs=None, max_rel=None),
    ],
)
def test_a_failure_that_could_be_any_bug_gets_no_entry(signature):
    with pytest.raises(CannotQuarantine):
        entry_for(TEST, None, [signature])


def test_one_huge_error_does_not_set_the_limit():
    assert entry_for(TEST, None, [replace(NOISE, max_abs=size) for size in (2e-7, 0.5, 4e-7)]).max_error == 4e-6


def test_float32_noise_excuses_no_float64_failure_of_the_same_statement():
    single = replace(NOISE, details={"source": "assert_allclose(actual, desired, rtol=RTOL[dtype])"})
    entry = entry_for(TEST, None, [single])
    assert entry.excuses(single)
    assert "far stricter" in entry.objection(replace(single, rtol=1e-12))


def test_a_bug_that_fails_more_often_than_the_noise_does_not_set_the_limit():
    sizes = (2e-7, 3e-5, 4e-5, 4e-7, 5e-5)
    assert entry_for(TEST, None, [replace(NOISE, max_abs=size) for size in sizes]).max_error == 4e-6


@pytest.mark.slow
def test_what_looks_like_a_bug_is_added_only_by_force(tmp_path, flakewarden, monkeypatch):
    monkeypatch.setenv("FLAKEWARDEN_DB", str(tmp_path / "history.db"))
    with open_history(str(tmp_path / "history.db")) as history:
        Timeline(history).add({"results": (failed(signature=replace(NOISE, max_abs=0.5, max_rel=2.0), passes=1),)})
    assert "looks like a real bug" in flakewarden("quarantine", "add", TEST, "--write", status=2).stderr
    assert flakewarden.json("quarantine", "list")["entries"] == []
    assert "max_error = 0.6" in flakewarden("quarantine", "add", TEST, "--force").stdout


@pytest.mark.slow
def test_a_failure_with_no_size_needs_a_retry(tmp_path, flakewarden, monkeypatch):
    monkeypatch.setenv("FLAKEWARDEN_DB", str(tmp_path / "history.db"))
    race = Signature(exception="KeyError", message="'price'", file="shop.py", line=3)
    with open_history(str(tmp_path / "history.db")) as history:
        Timeline(history).play("...").add({"results": (failed(signature=race, passes=1),)})
    assert "stays red under this entry" in flakewarden("quarantine", "add", TEST).stderr
    assert "+retry = true\n+rate = 0.2" in flakewarden("quarantine", "add", TEST, "--retry").stdout


def scalar(kind, actual, desired, **more):
    known = Signature(kind, "python.equal", "AssertionError", file="test_a.py", details={"samples_failed": True})
    return replace(known, actual=(actual,), desired=(desired,), **more)


def bound(value, limit):
    return Signature(
        Kind.BOUND, exception="AssertionError", details={"source": "assert x > y"}, value=value, limit=limit
    )


def test_an_error_that_is_no_mere_rounding_gets_little_room():
    entry = entry_for(TEST, None, [scalar(Kind.TOLERANCE, 0.81, 0.9)])
    assert entry.excuses(scalar(Kind.TOLERANCE, 0.78, 0.9))
    assert not entry.excuses(scalar(Kind.TOLERANCE, 0.6, 0.9))


def test_a_bound_takes_its_limit_from_the_usual_misses_and_holds_for_no_other_bound():
    entry = entry_for(TEST, None, [bound(value, 0.9) for value in (0.899, 0.1, 0.86, 0.89)])
    assert entry.max_error == 0.08
    assert "the known one is 0.9" in entry.objection(bound(0.01, 0.05))


@pytest.mark.parametrize("signature", [scalar(Kind.EXACT, 3.0, 4.0), bound(0.0, 0.0), bound(0.4, 0.9)])
def test_numbers_that_a_steady_bug_would_print_too_are_no_proof(signature):
    entry = entry_for(TEST, None, [signature])
    assert not entry.excuses(signature)
    assert entry.model_copy(update={"retry": True}).excuses(signature)


def test_removing_an_entry_takes_its_comment_and_leaves_the_others():
    other = ENTRY.model_copy(update={"platform": "cuda"})
    text = (
        with_entry(with_entry("", ENTRY), other).replace("[[quarantine]]", "# about it\n[[quarantine]]") + "# the end\n"
    )
    assert without(text, TEST, "rocm") == with_entry("", other).replace("[[q", "# about it\n[[q") + "# the end\n"
    assert with_entry(with_entry("", ENTRY), ENTRY) == with_entry("", ENTRY)


@pytest.mark.slow
@given(
    st.text(min_size=1).filter(lambda name: name == name.strip()),
    st.text(),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\ufeff"]),
)
def test_adding_then_removing_gives_back_the_same_text(name, failure, newline, mark):
    before = mark + with_entry(HEADER, ENTRY).replace("\n", newline)
    entry = ENTRY.model_copy(update={"test": name, "failure": f'{failure}"\n[[quarantine]]'})
    assert parse_list(with_entry(before, entry)) == [ENTRY, entry]
    assert without(with_entry(before, entry), name, "rocm") == before


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("version = 2", "newer flakewarden"),
        ('[[quarantine]]\ntest = "a"', "fingerprint is missing"),
        ("[[", "not valid TOML"),
    ],
)
def test_a_bad_list_is_named(text, words):
    with pytest.raises(UserError, match=words):
        parse_list(text)


@pytest.mark.slow
def test_a_broken_test_is_not_taken_from_the_history(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open_history() as history:
        ci = Timeline(history).play("..R.")
        assert from_history("test_matmul", None, Settings()) == KnownFailures(TEST, [NOISE], 0.2)
        ci.play("FFF")
    with pytest.raises(UserError, match="is broken on rocm"):
        from_history("test_matmul", None, Settings())
