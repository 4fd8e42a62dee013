import pytest

from collectors.signatures import fingerprint, read_signature
from tests.support.signatures import python

REMOTE = python("KeyError: 'side'", "/ci/shapes.py", 7, "area", "return sizes[name]")
FROM = "The above exception was the direct cause of the following exception:"
PARENTS = {
    "a pool": f'multiprocessing.pool.RemoteTraceback: \n"""\n{REMOTE}\n"""\n\n{FROM}\n\n' + python("KeyError: 'side'"),
    "a data loader": python(f"KeyError: Caught KeyError in DataLoader worker process 2.\nOriginal {REMOTE}"),
}


@pytest.mark.parametrize("text", PARENTS.values(), ids=PARENTS)
def test_a_failure_is_where_the_worker_raised_it(text):
    signature = read_signature(text)
    assert fingerprint(signature) == fingerprint(read_signature(REMOTE))
    assert signature.details["stack"] == "/ci/tests/test_ops.py:41 > /ci/shapes.py:7"
