"""Which files are searched for tests where there is no pytest."""

from itertools import product

from bot.probe.runners import unittest_loading
from collectors import test_ids
from tests.support.trial_project import Sample

CASE = "import unittest\nclass Case(unittest.TestCase):\n    def test_a(self): pass"


def test_the_probe_and_the_rest_agree_on_what_a_file_of_tests_is():
    pieces = ["", "a", "_", "s", "test", "Test", "unit", "spec", "check"]
    for *stem, suffix in product(pieces, pieces, pieces, pieces, [".py", ".pyc", ".cc"]):
        name = "".join(stem) + suffix
        assert unittest_loading.is_test_file(name) == test_ids.is_test_file(name), name


def test_a_folder_gives_every_kind_of_test_file_and_no_other(tmp_path):
    files = ["a_test.py", "b_tests.py", "c_unittest.py", "test_d.py"]
    sample = Sample(tmp_path).write(dict.fromkeys([*files, "helpers.py"], CASE))
    outcome = sample.run(".", settings={"runner": "unittest"})
    assert outcome.tests == tuple(f"{file}::Case::test_a" for file in files)
