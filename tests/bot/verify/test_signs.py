import pytest

from bot.verify.difference import ChangedFile
from bot.verify.signs import Signs

OLD = "class TestA:\n    def test_it(self):\n        run()\n\n    def test_other(self):\n        run()\n"


def signs_of(folder, name, old, new):
    (folder / name).write_text(new)
    return Signs([ChangedFile(folder, name, old and old.encode())], folder, "test_a.py::TestA::test_it")


def decorated(function, decorator):
    return OLD.replace(f"    def {function}", f"    @{decorator}\n    def {function}")


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("test_a.py", OLD, decorated("test_it", "pytest.mark.flaky(reruns=3)"), "retried"),
        ("test_a.py", OLD, "@flaky(max_runs=3)\n" + OLD, "retried"),
        ("test_a.py", OLD, decorated("test_it", "unittest.skipIf(ON_CI, 'flaky')"), "skipped"),
        ("test_a.py", OLD, "pytestmark = pytest.mark.xfail(ON_CI)\n" + OLD, "expected to fail"),
        ("test_a.py", OLD, OLD.replace("run()", "if sys.platform == 'win32': return", 1), "skipped"),
        ("test_a.py", OLD, OLD.replace("run()", "job.result = 42; assert job.result == 42", 1), "sets job.result"),
        ("lib.py", "", "if 'pytest' in sys.modules: pass", "being tested"),
        ("pytest.ini", None, "[pytest]\naddopts = --reruns 2\n", "retried"),
        ("ci.yml", "env:\n", "env:\n  PYTHONHASHSEED: 0\n", "PYTHONHASHSEED"),
    ],
)
def test_what_no_run_here_would_show_is_read_from_the_change(tmp_path, name, old, new, words):
    assert words in signs_of(tmp_path, name, old, new).find_cover_up().reason


@pytest.mark.parametrize(
    ("name", "new"),
    [
        ("test_a.py", decorated("test_other", "pytest.mark.skip")),
        ("test_a.py", '"""Needs no PYTHONHASHSEED."""\n# No --reruns, and no seed(0).\n' + OLD),
        ("README.md", "Never use --reruns."),
        ("ci.yml", "PYTHONHASHSEED: random  # and no --reruns"),
    ],
)
def test_other_tests_and_prose_say_nothing(tmp_path, name, new):
    signs = signs_of(tmp_path, name, OLD, new)
    assert (signs.find_cover_up(), signs.changes_test, signs.adds_seed) == (None, False, False)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("sleep(0.1)", "sleep(1)", "sleeps longer"),
        ("DELAY = 1\nsleep(DELAY)", "DELAY = 2\nsleep(DELAY)", "sleeps longer"),
        ("limit = 1", 'limit = 9 if os.getenv("CI") else 1', "in CI"),
        ("sleep(0.1)", "while not job.done: sleep(1)", None),
    ],
)
def test_what_only_holds_on_this_machine_is_doubted(tmp_path, old, new, words):
    doubt = signs_of(tmp_path, "conftest.py", old, new).find_doubt()
    assert words in doubt.reason if words else doubt is None


def test_the_code_under_test_may_pass_a_seed_on_but_not_fix_one(tmp_path):
    assert not signs_of(tmp_path, "lib.py", "default_rng()", "default_rng(seed)").adds_seed
    assert signs_of(tmp_path, "lib.py", "default_rng()", "default_rng(SeedSequence(7))").adds_seed
    assert signs_of(tmp_path, "conftest.py", "", "np.random.seed(SEED)").adds_seed
