import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.logs.environment import MAX_ENTRIES, Environment
from collectors.reading import read_text
from tests.support.logs import pytest_log, pytest_output, write

GREEN = pytest_log()


@pytest.mark.parametrize(
    ("printed", "kept"),
    [
        ("ROCm           : 4.2.0\nDriver Version : 330500", {"ROCm": "4.2.0", "Driver Version": "330500"}),
        ("OS: Linux-5.4\nDevice 0 Name : MI100", {"OS": "Linux-5.4", "Device 0 Name": "MI100"}),
        ("Successfully installed numpy-2.1.0 typing_extensions-4.9", {"numpy": "2.1.0", "typing-extensions": "4.9"}),
        (
            "Successfully installed pytest-xdist-3.5.0 torch-2.3.0+rocm6",
            {"pytest-xdist": "3.5.0", "torch": "2.3.0+rocm6"},
        ),
        ("Requirement already satisfied: SciPy>=1 in /opt/lib (from x) (1.13.1)", {"scipy": "1.13.1"}),
        ("numpy==1.26.4\n + numpy==2.0.0\n - numpy==1.26.4", {"numpy": "2.0.0"}),
        (
            "Package Version\n------- -------\nnumpy   2.1.0\nshop    0.1 /src\n\nran 5",
            {"numpy": "2.1.0", "shop": "0.1"},
        ),
        ("# Name   Version   Build  Channel\nmkl      2023.1    h213   conda-forge", {"mkl": "2023.1"}),
        (
            "##[group]Runner Image\nImage: ubuntu-24.04\nVersion: 20260101.1\n##[endgroup]\n"
            "##[group]Runner Image Provisioner\nVersion: 7\n##[endgroup]",
            {"Image": "ubuntu-24.04", "Image version": "20260101.1"},
        ),
        ("Elapsed time: 1.25\nloss: 0.31\nNote: see below\nerror: bad version", {}),
        ("accelerate version: 0.21.0\nDisk free: 12.5\nHeap: 1.5G\nHost: 10.1.0.3", {"accelerate version": "0.21.0"}),
        ("API_TOKEN: 1.abcdefghijklmnop\nImage: https://me:hunter2@registry/x", {}),
    ],
)
@pytest.mark.parametrize("stamp", ["", "2026-03-04T10:00:00.1234567Z "])
def test_what_is_kept(printed, kept, stamp):
    log = "".join(f"{stamp}{line}\r\n" for line in f"{printed}\n{GREEN}".splitlines())
    assert read_text(log).environment == kept


@pytest.mark.slow
def test_pytests_header_is_kept_but_not_what_a_test_prints(tmp_path):
    conftest = "def pytest_report_header():\n    return 'blas: 0.3.27'\n"
    write(tmp_path, {"conftest.py": conftest, "test_a.py": "def test_a():\n    print('\\nblas: 9.9')\n"})
    kept = read_text(pytest_output(tmp_path, "-s -p xdist")).environment
    assert (kept["blas"], kept["pytest"], kept["Python"]) == ("0.3.27", pytest.__version__, sys.version.split()[0])


def test_no_more_than_its_limit_is_kept():
    frozen = "\n".join(f"package{number}==1.0" for number in range(2 * MAX_ENTRIES))
    assert len(read_text(f"{frozen}\n{GREEN}").environment) == MAX_ENTRIES


PIECES = ["\n", " ", ": ", "==", "-", "1.2", "numpy", "Version", "plugins: ", "Successfully installed ", "\0", "é"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_gives_short_entries_on_one_line(text):
    environment = Environment()
    environment.watch("\n" + text)
    assert all(0 < len(part) < 200 and "\n" not in part for entry in environment.entries.items() for part in entry)
