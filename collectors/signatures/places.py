"""Which frame of a traceback is the project's own."""

from collections.abc import Sequence
from functools import lru_cache

from collectors.signatures.exception import TracebackFrame
from collectors.signatures.patterns import compiled, search

_INSTALLED = r"(?i)(?:^|/)(?:(?:site|dist)-packages|lib(?:64)?/(?:python|pypy)[\d.]*|python[\d./]*(?:x64/)?lib)/|^<"
# A framework's own CI runs its assertion helpers from the checkout, where no `site-packages` gives them away.
_ASSERTION_LIBRARY = (
    r"(?:^|/)(?:(?:numpy|torch|tvm|nnvm|cupy|chainerx?|absl|pandas/util)/testing(?:/|\.py$)|pandas/_testing|_pytest/"
    r"|pandas/_libs/testing|unittest/(?:case|mock|suite)\.py$|torch/autograd/gradcheck\.py$|gradient_check\.py$"
    r"|(?:jax|jax/_src|framework|mxnet)/(?:public_)?test_utils?\.py$|testing\.pyx$)"
)
# Not `test_ids.is_test_file`: it counts `conftest.py` and not `test_utils.py`, and stored fingerprints depend on it.
_TEST_FILE = r"(?:^|/)(?:test_(?!utils?\.py)[^/]{1,200}|[^/]{1,200}_tests?|conftest)\.py$"
_CHECKOUT = (
    r"^(?:(?:/home/runner/work|/Users/runner/work|/__w|[A-Za-z]:/a|.{0,200}?/_work)/[^/]++/[^/]++/"
    r"|/github/workspace/|.{0,400}?\.runfiles/[^/]++/|\./)"
)


@lru_cache(maxsize=4096)  # a log's tracebacks go through the same few files
def tidy_path(path: str) -> str:
    """Gives a path with forward slashes, and without a checkout folder of a well-known form."""
    return compiled(_CHECKOUT).sub("", path.strip().replace("\\", "/"), count=1)


def project_frames(frames: Sequence[TracebackFrame]) -> list[TracebackFrame]:
    """The frames in the project's code. Tests that are installed with their package count as that."""
    return [frame for frame in frames if _is_in_project(frame.file)]


@lru_cache(maxsize=4096)
def _is_in_project(path: str) -> bool:
    if search(_ASSERTION_LIBRARY, path):
        return False
    if search(_INSTALLED, path):
        return search(_TEST_FILE, path) is not None
    return True


def own_frame(frames: Sequence[TracebackFrame]) -> TracebackFrame | None:
    """The innermost of the project's frames that is not a shared assertion's."""
    own = project_frames(frames)
    for frame in reversed(own):
        if not _is_shared_assertion(frame):
            return frame
    return own[-1] if own else None


def own_source(frames: Sequence[TracebackFrame]) -> str:
    """The first line of the statement in `own_frame`, or an empty text if the traceback does not show it."""
    frame = own_frame(frames)
    if frame is None:
        return ""
    return frame.source or ""


def _is_shared_assertion(frame: TracebackFrame) -> bool:
    """Whether a frame is in a helper such as `assert_close`, which fails for every caller at the same line."""
    if not search(r"(?:^|_)assert", frame.function or ""):
        return False
    return not search(_TEST_FILE, frame.file)
