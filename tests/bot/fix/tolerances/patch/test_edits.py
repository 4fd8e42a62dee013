import ast
import json
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.fix.changes import apply_changes, diff_of, parse_changes
from bot.fix.tolerances.model import ToleranceChange
from bot.fix.tolerances.patch.comment import RaisedBefore
from bot.settings.load import Settings
from bot.sourcecode.errors import CannotEdit
from collectors.errors import UserError

HEAD = "import math, numpy as np, pytest, torch, tvm.testing\nfrom numpy.testing import assert_allclose as close\n"
NOTE = "  # flakewarden: max error 9e-7 in 1000 runs"
HALF = [{"variable": "dtype", "value": "np.float16"}]
ROCM = Settings(platforms={"rocm": {"condition": "ROCM or HIP", "condition_import": "from zoo import HIP, ROCM"}})


def places(text):
    """Each ¶ in a sample marks where a call starts."""
    found = []
    for number, line in enumerate(text.splitlines(), 1):
        for index, before in enumerate(line.split("¶")[:-1]):
            earlier = "".join(line.split("¶")[:index])
            found.append({"file": "t.py", "line": number, "column": len((earlier + before).encode())})
    return found


def change_for(text, last_when=(), **fields):
    first, *callers = places(text)
    if last_when:
        callers[-1]["when"] = last_when
    values = {"atol": None if "rtol" in fields else 2e-6, "largest": 9e-7, "runs": 1000, "callers": callers}
    return ToleranceChange(**first | values | fields)


def reader(data):
    """Reads a project that has one file, and allows lines of any length."""
    return {"t.py": data, ".editorconfig": b"[*]\nmax_line_length = off\n"}.__getitem__


def patched(body, head=HEAD, settings=None, **fields):
    text = head + dedent(body)
    read = reader(text.replace("¶", "").encode())
    new = apply_changes(read, [change_for(text, **fields)], settings or Settings())["t.py"].decode()
    return new.removeprefix(head)


def bare(text):
    return "\n".join(line.partition("  # flakewarden")[0] for line in text.split("\n"))


@pytest.mark.parametrize(
    ("before", "after", "fields"),
    [
        ("¶close(a, b, rtol=1e-5)", "close(a, b, rtol=1e-5, atol=2e-6)", {}),
        ("¶close(a, b, 1e-5,)", "close(a, b, 1e-5, atol=2e-6,)", {}),
        ("¶close(a, b, atol=1e-7, err_msg='over 1e-7')", "close(a, b, atol=2e-6, err_msg='over 2e-6')", {}),
        ("¶close(a, (b))", "close(a, (b), atol=2e-6)", {}),
        ("x = 'é'; ¶close(a, b, atol = 1e-9, err_msg='é')", "x = 'é'; close(a, b, atol = 2e-6, err_msg='é')", {}),
        ("¶np.testing.assert_allclose(a, b, 1e-5, 1e-8)", "np.testing.assert_allclose(a, b, 1e-5, 2e-6)", {}),
        ("¶close(a, b, 1e-7, 1e-8)", "close(a, b, 5e-6, 1e-8)", {"rtol": 5e-6}),
        ("¶close(a, b, atol=tol)", "close(a, b, atol=max(tol, 2e-6))", {"old_atol": 1e-7}),
        ("¶close(a, b, atol=TOL[kind])", "close(a, b, atol=max(TOL[kind], 2e-6))", {"old_atol": 1e-7}),
        ("¶close(a, b, atol=5 * eps)", "close(a, b, atol=17 * eps)", {"old_atol": 6e-7}),
        ("¶close(a, b, atol=info.eps)", "close(a, b, atol=17 * info.eps)", {"old_atol": 1.2e-7}),
        ("¶close(a, b, atol=n + m)", "close(a, b, atol=4 * (n + m))", {"old_atol": 5e-7, "varying": True}),
        ("¶close(a, b, atol=1e-9, **more)", "close(a, b, atol=2e-6, **more)", {}),
        ("¶tvm.testing.assert_allclose(a, b)", "tvm.testing.assert_allclose(a, b, atol=2e-6)", {"old_atol": 1e-7}),
        ("assert ¶np.allclose(a, b), 'no'", "assert np.allclose(a, b, atol=2e-6), 'no'", {}),
        ("assert ¶np.isclose(a, b).all()", "assert np.isclose(a, b, atol=2e-6).all()", {}),
        ("assert ¶math.isclose(a, b)", "assert math.isclose(a, b, abs_tol=2e-6)", {}),
        ("assert ¶abs(a - b) < 1e-7", "assert abs(a - b) < 2e-6", {}),
        ("assert ¶1e-7 >= abs(a - b).max()", "assert 2e-6 >= abs(a - b).max()", {}),
        ("¶self.assertLess(abs(a - b), 1e-7)", "self.assertLess(abs(a - b), 2e-6)", {}),
        ("assert a == ¶pytest.approx(b)", "assert a == pytest.approx(b, rel=1e-6, abs=2e-6)", {"old_rtol": 1e-6}),
        ("assert a == ¶pytest.approx(b, abs=1e-9)", "assert a == pytest.approx(b, abs=2e-6)", {}),
        ("assert a == ¶pytest.approx(b)", "assert a == pytest.approx(b, rel=5e-6)", {"rtol": 5e-6, "old_atol": 1e-12}),
        (
            "¶torch.testing.assert_close(a, b)",
            "torch.testing.assert_close(a, b, rtol=1.3e-6, atol=5e-5)",
            {"atol": 5e-5, "old_rtol": 1.3e-6, "old_atol": 1e-5},
        ),
        (
            "¶torch.testing.assert_close(a, b, atol=0, rtol=r)",
            "torch.testing.assert_close(a, b, atol=2e-6, rtol=r)",
            {"old_rtol": 1e-3},
        ),
        ("¶self.assertAllClose(a, b, 1e-5, 1e-8)", "self.assertAllClose(a, b, 1e-5, 2e-6)", {}),
        ("¶self.assertAlmostEqual(a, b)", "self.assertAlmostEqual(a, b, delta=2e-6)", {}),
        ("¶self.assertAlmostEqual(a, b, places=7)", "self.assertAlmostEqual(a, b, places=5)", {"atol": 5e-6}),
        ("¶np.testing.assert_almost_equal(a, b)", "np.testing.assert_almost_equal(a, b, decimal=5)", {"atol": 1.5e-5}),
        ("¶mylib.all_close(a, b)", "mylib.all_close(a, b, atol=2e-6)", {}),
        ("¶close(a, b)", "close(a, b, atol=2e-6 if dtype == np.float16 else 0)", {"when": HALF}),
        ("¶close(a, b, atol=t)", "close(a, b, atol=max(t, 2e-6 if dtype == np.float16 else 0))", {"when": HALF}),
        ("assert ¶abs(a - b) < 1e-7", "assert abs(a - b) < (2e-6 if dtype == np.float16 else 1e-7)", {"when": HALF}),
        (
            "¶close(a, b, atol=eps * 5)",
            "close(a, b, atol=eps * (17 if dtype == np.float16 else 5))",
            {"when": HALF, "old_atol": 6e-7},
        ),
        (
            "¶torch.testing.assert_close(a, b)",
            "torch.testing.assert_close(a, b, rtol=0.001 if dtype == np.float16 else None, "
            "atol=2e-4 if dtype == np.float16 else None)",
            {"when": HALF, "atol": 2e-4, "old_rtol": 1e-3},
        ),
    ],
)
def test_each_call_shape_gets_its_own_edit(before, after, fields):
    assert bare(patched(before + "\n", **fields)) == after + "\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("¶close(\n    a,\n    b,  # why\n)\n", f"close(\n    a,\n    b,  # why\n    atol=2e-6,{NOTE}\n)\n"),
        ("¶close(\n\ta,\n\tb  # why\n)\n", f"close(\n\ta,\n\tb,  # why\n\tatol=2e-6{NOTE}\n)\n"),
        ("¶close(\n    a, b\n)\n", f"close(\n    a, b, atol=2e-6{NOTE}\n)\n"),
        ("¶close(a,\n      b)  # noqa\n", f"close(a,\n      b, atol=2e-6)  # noqa{NOTE}\n"),
        ("¶close(a, b, atol=0, err_msg='''x\ny''')", f"close(a, b, atol=2e-6, err_msg='''x\ny'''){NOTE}"),
        ("assert ¶np.allclose(a, b), \\\n    'no'\n", f"assert np.allclose(a, b, atol=2e-6), \\\n    'no'{NOTE}\n"),
    ],
)
def test_the_layout_and_comments_stay(before, after):
    assert patched(before) == after


@pytest.mark.parametrize(
    ("before", "after", "fields"),
    [
        (
            "def check(f, *rest):\n    ¶close(f(), 1, atol=1e-9)\n¶check(g)\ncheck(h)\n",
            "def check(f, *rest, atol=1e-9):\n    close(f(), 1, atol=atol)\ncheck(g, atol=2e-6)\ncheck(h)\n",
            {},
        ),
        (
            "def check(f, tol=0):\n    ¶close(f(), 1, atol=tol)\n¶check(g, 1e-9)\n",
            "def check(f, tol=0):\n    close(f(), 1, atol=tol)\ncheck(g, 2e-6)\n",
            {},
        ),
        (
            "def check(f, **kw):\n    ¶close(f(), 1, **kw)\n¶check(g)\n",
            "def check(f, **kw):\n    close(f(), 1, **kw)\ncheck(g, atol=2e-6)\n",
            {},
        ),
        (
            "def check(atol=0, **kw):\n    ¶close(a, 1, atol=atol)\n    close(b, 1, atol=atol)\n¶check()\n",
            "def check(atol=0, min_atol=0, **kw):\n    close(a, 1, atol=max(atol, min_atol))\n"
            "    close(b, 1, atol=atol)\ncheck(min_atol=2e-6)\n",
            {},
        ),
        (
            "def inner():\n    ¶close(a, 1, atol=5 * eps)\ndef outer():\n    ¶inner()\n¶outer()\n",
            "def inner(atol_factor=5):\n    close(a, 1, atol=atol_factor * eps)\ndef outer(atol_factor=5):\n"
            "    inner(atol_factor=atol_factor)\nouter(atol_factor=17)\n",
            {"old_atol": 6e-7},
        ),
        (
            "def check():\n    ¶torch.testing.assert_close(a, b)\n¶check()\n",
            "def check(rtol=None, atol=None):\n    torch.testing.assert_close(a, b, rtol=rtol, atol=atol)\n"
            "check(rtol=1e-7, atol=2e-6)\n",
            {"old_rtol": 1e-7},
        ),
        (
            "def check():\n    for dtype in all:\n        ¶close(a, b)\n¶check()\n",
            "def check(atol=0):\n    for dtype in all:\n        close(a, b, atol=atol if dtype == np.float16 else 0)\n"
            "check(atol=2e-6)\n",
            {"when": HALF},
        ),
        (
            "class T:\n    def check(self, a, tol):\n        ¶close(a, 1, 0, tol)\n¶t.check(x, 1e-9)\n",
            "class T:\n    def check(self, a, tol):\n        close(a, 1, 0, tol)\n"
            "t.check(x, 2e-6 if dtype == np.float16 else 1e-9)\n",
            {"last_when": HALF},
        ),
    ],
)
def test_a_shared_helper_is_loosened_for_one_caller(before, after, fields):
    assert bare(patched(before, **fields)) == after


def test_a_partial_is_overridden_at_the_call():
    head = HEAD + "from functools import partial\nnear = partial(close, atol=1e-9)\n"
    assert bare(patched("¶near(a, b)\n", head, when=HALF)) == "near(a, b, atol=2e-6 if dtype == np.float16 else 1e-9)\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("@precisionOverride({torch.half: 1e-2, torch.float: 1e-7})", "{torch.half: 1e-2, torch.float: 2e-6})"),
        ("@toleranceOverride({torch.float32: tol(atol=1e-7, rtol=0)})", "tol(atol=2e-6, rtol=0)})"),
    ],
)
def test_pytorchs_overrides_are_edited_for_one_dtype(before, after):
    head = "from torch.testing._internal.common_utils import TestCase\n"
    body = "\ndef test(self):\n    ¶self.assertEqual(a, b)\n"
    assert bare(patched(before + body, head, dtype="float32")).endswith(after + body.replace("¶", ""))


@pytest.mark.parametrize(
    ("dtype", "table"), [("float32", "{np.float32: 2e-6}"), ("float16", "{np.float32: 1e-7, np.float16: 2e-6}")]
)
def test_jaxs_tables_are_edited_for_one_dtype(dtype, table):
    new = patched("¶self.assertAllClose(a, b, atol={np.float32: 1e-7})\n", "import jax\n", dtype=dtype)
    assert bare(new) == f"self.assertAllClose(a, b, atol={table})\n"


def test_cupys_decorator_is_the_assertion():
    new = patched("@¶testing.numpy_cupy_allclose()\ndef test(xp): ...\n", "from cupy import testing\n")
    assert new == f"@testing.numpy_cupy_allclose(atol=2e-6){NOTE}\ndef test(xp): ...\n"


def test_a_platform_brings_its_condition_and_import():
    new = patched("¶close(a, b)\n", settings=ROCM, platform="rocm", when=HALF)
    assert "from zoo import HIP, ROCM\n" in new
    assert "atol=2e-6 if dtype == np.float16 and (ROCM or HIP) else 0)" in new


def test_two_cases_of_one_call_each_get_their_value():
    text = HEAD + "¶close(a, b)\n"
    single = [{"variable": "dtype", "value": "'f4'"}]
    changes = [change_for(text, when=HALF, atol=0.002), change_for(text, when=single)]
    new = apply_changes(reader(text.replace("¶", "").encode()), changes, Settings())["t.py"].decode()
    assert bare(new).endswith('close(a, b, atol=0.002 if dtype == np.float16 else 2e-6 if dtype == "f4" else 0)\n')
    assert new.count("flakewarden") == 1


@pytest.mark.parametrize(
    ("call", "why"),
    [
        ("¶close(a, b, **limits)", r"\*\*limits"),
        ("¶close(*pair)", r"\*pair"),
        ("¶close(a, b, atol=1e-3)", "already looser"),
        ("¶print(a, b)", "no approximate assertion"),
    ],
)
def test_what_cannot_be_edited_safely_is_not(call, why):
    with pytest.raises(CannotEdit, match=why):
        patched(call)


def test_a_tolerance_is_never_raised_twice():
    for fields in ({}, {"when": HALF}):
        once = "¶" + patched("¶close(a, b)\n", **fields)
        for again in ({"atol": 1e-5}, {"rtol": 1e-3}):
            with pytest.raises(RaisedBefore):
                patched(once, old_atol=2e-6, **again, **fields)
    other_case = [{"variable": "n", "value": "3"}]
    assert "1e-5 if n == 3 else 2e-6 if" in patched(once, atol=1e-5, when=other_case)


@pytest.mark.parametrize(
    ("start", "encoding", "newline"),
    [("", "utf-8", "\r\n"), ("", "utf-8-sig", "\n"), ("# coding: latin-1\n", "latin-1", "\r\n"), ("", "utf-8", "\r")],
)
def test_line_ends_marks_and_encodings_stay(start, encoding, newline):
    text = start + HEAD + "é = 1; ¶close(\n    a,\n    'é',\n)\n"
    data = text.replace("¶", "").replace("\n", newline).encode(encoding)
    texts = apply_changes(reader(data), [change_for(text)], Settings())
    assert texts["t.py"].replace(f"    atol=2e-6,{NOTE}{newline}".encode(), b"", 1) == data != texts["t.py"]
    assert "atol=2e-6" in diff_of(lambda name: data, texts)


gaps = st.sampled_from(["", " ", "\n    ", "  # a, (b\n    ", " \\\n "])
operands = st.sampled_from(
    ["a", "(a)", "f(a, b)", "[1,\n2]", "')'", "'''é\n,'''", "{1: 2}", "x[1, 2]", "(lambda p, q: 0)"]
)


@given(st.lists(st.tuples(gaps, operands, gaps), min_size=2, max_size=3), st.booleans(), gaps)
def test_any_layout_gains_one_keyword_and_loses_nothing(arguments, comma, end):
    call = "close(" + ",".join(map("".join, arguments)) + "," * comma + end + ")\n"
    new = patched("¶" + call, HEAD + "\n")
    old_call, new_call = (ast.parse(code).body[0].value for code in (dedent(call), new))
    assert [(keyword.arg, keyword.value.value) for keyword in new_call.keywords] == [("atol", 2e-6)]
    assert list(map(ast.dump, new_call.args)) == list(map(ast.dump, old_call.args))
    assert new.count("# a, (b") == call.count("# a, (b")


RECORD = {"file": "t.py", "line": 1, "atol": 1e-6, "cause": "rounding"}


def test_changes_survive_json():
    change = change_for("¶a\n¶b", when=HALF, cause="rounding")
    assert parse_changes(json.loads(json.dumps([change.model_dump()]))) == (change,)


@pytest.mark.parametrize(
    "wrong",
    [
        {"file": "../t.py"},
        {"file": "/etc/t.py"},
        {"atol": "inf"},
        {"atol": None},
        {"rtol": 1e-3},
        {"old_atol": 1e-3},
        {"dtype": "a b"},
        {"diff": "anything"},
        {"kind": "shell"},
        {"kind": ["bound"]},
        {"kind": "bound"},
        {"when": [{"variable": "f()", "value": "1"}]},
        {"when": [{"variable": "n", "value": "print(1)"}]},
    ],
)
def test_a_record_that_is_more_than_data_is_refused(wrong):
    assert parse_changes([RECORD])
    with pytest.raises(UserError, match="not a list of changes"):
        parse_changes([RECORD | wrong])


def test_a_change_that_an_older_release_measured_is_not_applied():
    with pytest.raises(UserError, match="older flakewarden"):
        parse_changes([{"file": "t.py", "line": 1, "atol": 1e-6}])


def test_a_cases_text_stays_text():
    value = "a\"b'\n# é"
    new = patched("¶close(a, b)\n", when=[{"variable": "name", "value": repr(value)}])
    assert ast.parse(new).body[0].value.keywords[0].value.test.comparators[0].value == value
