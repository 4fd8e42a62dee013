import pytest

from tests.support.signatures import check_message

FAILED = "subprocess.CalledProcessError: Command '{}' returned non-zero exit status 1."
MESSAGES = {
    "a script": (FAILED.format(["/usr/bin/python3", "/ci/demos/fit.py"]), {"within": "fit.py"}),
    "a program": (FAILED.format(["/ci/build/solver2", "/tmp/a/in.txt"]), {"within": "solver2"}),
    "a temporary script": (FAILED.format(["python", "/tmp/tmpq81_x0zz.py"]), {"within": "#.py"}),
    "a module": (FAILED.format(["/usr/bin/python3", "-m", "fit"]), {"within": None}),
    "a crash": (
        "subprocess.CalledProcessError: Command '/ci/solver' died with <Signals.SIGSEGV: 11>.",
        {"kind": "crash"},
    ),
    "a rank's exit code": (
        "AssertionError: Scalars are not equal!\n\nExpected 0 but got -6.\nExpected zero exit code but got -6",
        {"kind": "other", "only_a_wrapper": True},
    ),
    "ranks": ("RuntimeError: Processes 0 3 exited with error code 10", {"only_a_wrapper": True}),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)
