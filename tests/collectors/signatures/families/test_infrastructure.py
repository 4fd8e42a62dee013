import numpy as np
import pytest

from collectors.signatures import read_signature
from tests.support.signatures import check_kind_and_size, check_message

MESSAGES = {
    "faulthandler": (
        'Fatal Python error: Aborted\n\nThread 0x1 (most recent call first):\n  File "a.py", line 1 in idle\n\n'
        'Current thread 0x2 (most recent call first):\n  File "ops.py", line 2 in run\n  File "t.py", line 3 in test\n',
        {"kind": "crash", "function": "run"},
    ),
    "a deadline": ("hypothesis.errors.DeadlineExceeded: 3ms exceeds the deadline of 2ms", {"kind": "timeout"}),
}


@pytest.mark.parametrize(("text", "wanted"), MESSAGES.values(), ids=MESSAGES)
def test_message(text, wanted):
    check_message(text, wanted)


@pytest.mark.parametrize(
    ("check", "kind", "size"),
    [
        (lambda: np.empty(10**17), "resource", None),
    ],
)
def test_a_real_failure(check, kind, size):
    check_kind_and_size(check, kind, size)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Failed: Timeout >120.0s", "timeout"),
        ("Failed: Timeout (>1.0s) from pytest-timeout.", "timeout"),
        ("subprocess.TimeoutExpired: Command 'x' timed out after 5 seconds", "timeout"),
        ("requests.exceptions.ReadTimeout: HTTPSConnectionPool(host='h'): Read timed out.", "network"),
        ("urllib.error.HTTPError: HTTP Error 503: Service Unavailable", "network"),
        ("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB", "resource"),
        ("OSError: [Errno 28] No space left on device", "resource"),
        ("RuntimeError: CUDA error: an illegal memory access was encountered", "crash"),
        ("worker 'gw1' crashed while running 't.py::test_a'", "crash"),
        ("TypeError: run() got an unexpected keyword argument 'timeout'", "other"),
        ("assert 'out of memory' in ''", "other"),
        ("AssertionError: assert Reply(text='timed out') is None", "other"),
    ],
)
def test_failures_of_the_machine(text, kind):
    assert read_signature(text).kind == kind
