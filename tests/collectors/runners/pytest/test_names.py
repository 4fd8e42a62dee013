import pytest

from collectors.runners.pytest.names import running_test


@pytest.mark.parametrize(
    ("path", "test"),
    [
        ("/src/test_ops.py", "test_ops.py::test_add"),
        ("/src/ops_unittest.py", "ops_unittest.py::test_add"),
        ("tests\\test_ops.py", "tests/test_ops.py::test_add"),
        ("/src/ops.py", None),
    ],
)
def test_a_stack_dump_names_a_test_only_in_a_test_file(path, test):
    assert running_test(f'\n  File "{path}", line 3 in test_add', "/src") == test
