import json
from textwrap import dedent

import pytest

from bot.fix.bounds.limit_source import refuse_a_result_as_limit
from bot.fix.bounds.model import BoundChange
from bot.fix.changes import apply_changes, parse_changes
from bot.fix.tolerances.find.assertions import Assertion
from bot.fix.tolerances.find.families import BOUND
from bot.fix.tolerances.find.indexed_modules import IndexedModules
from bot.fix.tolerances.model import ToleranceChange
from bot.fix.tolerances.patch.comment import RaisedBefore
from bot.settings.load import Settings
from bot.sourcecode.errors import CannotEdit
from collectors.errors import UserError
from tests.bot.fix.tolerances.patch.test_edits import bare, places

SAG = [{"variable": "solver", "value": "'sag'"}]
CEILING = {"is_upper": True, "old_limit": 0.1, "limit": 0.2, "worst": 0.15}


def change_for(text, last_when=(), **fields):
    """Each ¶ marks where the bound starts, and then each call on the way from it to the test."""
    first, *callers = places(text)
    if last_when:
        callers[-1]["when"] = last_when
    values = {"operand": 1, "is_upper": False, "old_limit": 0.9, "limit": 0.85, "worst": 0.8867, "runs": 1000}
    return BoundChange(**first | values | {"callers": callers} | fields)


def applied(text, *changes):
    files = {"t.py": text.replace("¶", "").encode(), ".editorconfig": b"[*]\nmax_line_length = off\n"}
    return apply_changes(files.__getitem__, changes, Settings())["t.py"].decode()


def patched(text, **fields):
    return applied(dedent(text), change_for(dedent(text), **fields))


@pytest.mark.parametrize(
    ("before", "after", "fields"),
    [
        ("assert ¶score > 0.9, 'é'", "assert score > 0.85, 'é'", {}),
        ("assert ¶s > 0.9, f'{s:0.9} is under 0.9.'", "assert s > 0.85, f'{s:0.9} is under 0.85.'", {}),
        ("¶self.assertGreater(s, 0.9, 'not 0.95 or 0.9')", "self.assertGreater(s, 0.85, 'not 0.95 or 0.85')", {}),
        ("assert ¶f(0.9) > 0.9, 'at 0.9'", "assert f(0.9) > 0.85, 'at 0.9'", {}),
        ("assert ¶s > 1, 'step 1'", "assert s > 0.85, 'step 1'", {"old_limit": 1}),
        ("assert ¶0.9 <= score", "assert 0.85 <= score", {"operand": 0}),
        ("assert ¶least < score", "assert min(least, 0.85) < score", {"operand": 0}),
        ("assert ¶0.9 < score < 1", "assert 0.85 < score < 1", {"operand": 0}),
        ("assert ¶0 < loss < 0.1", "assert 0 < loss < 0.2", CEILING | {"operand": 2}),
        ("assert ¶x > -3", "assert x > -4.5", {"old_limit": -3, "limit": -4.5}),
        ("¶self.assertLess(loss, .1)", "self.assertLess(loss, 0.2)", CEILING),
        ("¶assert_array_less(0.9, scores)", "assert_array_less(0.85, scores)", {"operand": 0}),
        ("assert_(all(¶s > 0.9 for s in scores))", "assert_(all(s > 0.85 for s in scores))", {}),
        ("assert ¶score > FLOOR", "assert score > min(FLOOR, 0.85)", {}),
        ("assert ¶loss < 1 / n", "assert loss < max(1 / n, 0.2)", CEILING),
        ("assert ¶score > 0.9", 'assert score > (0.85 if solver == "sag" else 0.9)', {"when": SAG}),
        ("assert ¶score > floor", 'assert score > (min(floor, 0.85) if solver == "sag" else floor)', {"when": SAG}),
        ("assert ¶s > f", "assert s > (0.85 if f == 0.9 else f)", {"when": [{"variable": "f", "value": "0.9"}]}),
        ("def t():\n f = 0.9\n assert ¶s > f, f'{f}'", "def t():\n f = 0.85\n assert s > f, f'{f}'", {}),
        ("def t():\n f = 0.9\n assert ¶s > f\n g(f)", "def t():\n f = 0.9\n assert s > min(f, 0.85)\n g(f)", {}),
    ],
)
def test_each_kind_of_limit_gets_its_own_edit(before, after, fields):
    new = patched(before + "\n", **fields)
    assert bare(new) == after + "\n"
    assert new.count("# flakewarden: ") == 1


@pytest.mark.parametrize(
    ("helper", "call", "new_helper", "new_call"),
    [
        ("(s):\n assert ¶s > 0.9", "(a)", "(s, lower_limit=0.9):\n assert s > lower_limit", "(a, lower_limit=0.85)"),
        ("(s, f=0.9):\n assert ¶s > f", "(a)", "(s, f=0.9):\n assert s > f", "(a, f=0.85)"),
        ("(s, f):\n assert ¶s > f", "(a, 0.9)", "(s, f):\n assert s > f", "(a, 0.85)"),
        (
            "(s, f):\n assert ¶s > f\n assert g(s) > f",
            "(a, 0.9)",
            '(s, f, lower_limit=float("inf")):\n assert s > min(f, lower_limit)\n assert g(s) > f',
            "(a, 0.9, lower_limit=0.85)",
        ),
    ],
)
def test_a_shared_helper_is_loosened_for_one_caller(helper, call, new_helper, new_call):
    assert bare(patched(f"def check{helper}\n¶check{call}\n")) == f"def check{new_helper}\ncheck{new_call}\n"


@pytest.mark.parametrize("written", ["0.9", "FLOOR"])
def test_two_cases_each_get_their_limit_and_the_rest_keep_theirs(written):
    text = f"assert ¶score > {written}\n"
    saga = change_for(text, when=[{"variable": "solver", "value": "'saga'"}], limit=0.8)
    limit = bare(applied(text, saga, change_for(text, when=SAG))).removeprefix("assert score > ")
    assert [eval(limit, {"solver": solver, "FLOOR": 0.9}) for solver in ("sag", "saga", "qr")] == [0.85, 0.8, 0.9]
    assert limit.count("FLOOR") <= 3


def test_both_ends_of_a_range_move_and_the_bytes_around_them_stay():
    text = "\ufeff# é\r\nassert ¶0.9 < x < 2\r\n"
    upper = change_for(text, operand=2, is_upper=True, old_limit=2, limit=2.5, worst=2.2)
    assert applied(text, change_for(text, operand=0), upper) == (
        "\ufeff# é\r\nassert 0.85 < x < 2.5  "
        "# flakewarden: worst value 0.887 in 1000 runs; worst value 2.2 in 1000 runs\r\n"
    )


@pytest.mark.parametrize("text", ["assert ¶s > 0.9\n", "def t():\n f = 0.9\n assert ¶s > f\n"])
def test_a_bound_is_never_moved_twice(text):
    with pytest.raises(RaisedBefore):
        applied(patched(text), change_for(text, old_limit=0.85, limit=0.8))


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("if ¶score > 0.9: pass", {}),
        ("assert not ¶score > 0.9", {}),
        ("¶train(score, 0.9)", {}),
        ("assert ¶score < 0.9", {}),
        ("assert ¶score > 0.5", {}),
        ("assert ¶score > 0.9", {"operand": 0}),
        ("assert ¶score > 0.9", {"operand": 7}),
    ],
)
def test_a_change_that_does_not_fit_the_source_edits_nothing(text, fields):
    with pytest.raises(CannotEdit):
        patched(text + "\n", **fields)


def test_a_change_survives_json_and_can_only_loosen():
    change = change_for("¶a\n¶b", when=SAG)
    record = json.loads(json.dumps(change.model_dump()))
    assert parse_changes([record]) == (change,)
    for wrong in ({"limit": 0.95}, {"limit": "-inf"}, {"limit": "f()"}, {"is_upper": True}, {"file": "../t.py"}):
        with pytest.raises(UserError):
            parse_changes([record | wrong])


@pytest.mark.parametrize(
    ("limit", "is_result"),
    [("baseline", True), ("0.9 * first", True), ("other.score(x)", True), ("3 / np.sqrt(len(x))", False), ("f", False)],
)
def test_a_limit_that_is_a_result_is_not_replaced_by_a_number(limit, is_result):
    text = f"def t(f):\n x = load()\n baseline = fit(x)\n first, _ = train()\n assert score > {limit}\n"
    module = IndexedModules(lambda file: text.encode()).load("t.py")
    compare = module.asserts[0].test
    bound = Assertion(module, compare, BOUND, compare.comparators[0])
    if is_result:
        with pytest.raises(CannotEdit, match="itself a result"):
            refuse_a_result_as_limit(bound)
    else:
        assert refuse_a_result_as_limit(bound) is None


def with_a_statistics_tolerance(text, **fields):
    change = ToleranceChange(**places(text)[0], atol=0.25, old_atol=0.15, cause="sampling", runs=1000, **fields)
    return bare(applied(text, change))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("¶self.assertAlmostEqual(a, b, places=1, msg=m)", "self.assertAlmostEqual(a, b, delta=0.25, msg=m)"),
        (
            "import numpy as np\n¶np.testing.assert_almost_equal(a, b, 1)",
            "import numpy as np\nnp.testing.assert_allclose(a, b, rtol=0, atol=0.25)",
        ),
        (
            "from numpy.testing import assert_almost_equal\n¶assert_almost_equal(a, b, decimal=1)",
            "from numpy.testing import assert_allclose\nassert_allclose(a, b, rtol=0, atol=0.25)",
        ),
        (
            "from numpy.testing import assert_allclose, assert_almost_equal\n¶assert_almost_equal(a, b, decimal=1)",
            "from numpy.testing import assert_allclose\nassert_allclose(a, b, rtol=0, atol=0.25)",
        ),
        ("assert ¶abs(a - b) < 3 * s / sqrt(n)", "assert abs(a - b) < 5 * s / sqrt(n)"),
    ],
)
def test_a_statistics_tolerance_is_not_made_ten_times_looser(before, after):
    assert with_a_statistics_tolerance(before + "\n") == after + "\n"


def test_other_users_of_an_assertion_that_counts_decimals_keep_it():
    head = "from numpy.testing import assert_almost_equal\nassert_almost_equal(1, 1)\n"
    names = {"a": 1, "b": 1.2}
    exec(with_a_statistics_tolerance(head + "¶assert_almost_equal(a, b, 1)\n"), names)
    assert {"assert_allclose", "assert_almost_equal"} <= set(names)


def test_decimals_that_a_name_gives_are_left_alone():
    with pytest.raises(CannotEdit, match="counts decimals"):
        with_a_statistics_tolerance("¶self.assertAlmostEqual(a, b, PLACES)\n")
