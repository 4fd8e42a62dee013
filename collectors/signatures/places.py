"""Which frame of a traceback is the project's own."""

from collections.abc import Sequence

from collectors.signatures.exception import TracebackFrame
from collectors.signatures.patterns import compiled, search

_INSTALLED = r"(?i)(?:^|/)(?:(?:site|dist)-packages|lib(?:64)?/(?:python|pypy)[\d.]*|python[\d./]*(?:x64/)?lib)/|^<"
# A framework's own CI runs its assertion helpers from the checkout, where no `site-packages` gives them away.
_ASSERTION_LIBRARY = (
    r"(?:^|/)(?:(?:numpy|torch|tvm|nnvm|cupy|chainerx?|absl|pandas/util)/testing(?:/|\.py$)|pandas/_testing|_pytest/"
    r"|pandas/_libs/testing|unittest/(?:case|mock|suite)\.py$|torch/autograd/gradcheck\.py$|gradient_check\.py$"
    r"|(?:jax|jax/_src|framework|mxnet)/(?:public_)?test_utils?\.py$|testing\.pyx$)"
)
_TEST_FILE = r"(?:^|/)(?:test_(?!utils?\.py)[^/]{1,200}|[^/]{1,200}_tests?|conftest)\.py$"
_CHECKOUT = (
    r"^(?:(?:/home/runner/work|/Users/runner/work|/__w|[A-Za-z]:/a|.{0,200}?/_work)/[^/]++/[^/]++/"
    r"|/github/workspace/|.{0,400}?\.runfiles/[^/]++/|\./)"
)


def tidy_path(path: str) -> str:
    """With forward slashes, and without a checkout folder of a well-known form."""
    return compiled(_CHECKOUT).sub("", path.strip().replace("\\", "/"), count=1)


def project_frames(frames: Sequence[TracebackFrame]) -> list[TracebackFrame]:
    """The frames in the project's code. Tests that are installed with their package count as that."""
    outside_helpers = [frame for frame in frames if not search(_ASSERTION_LIBRARY, frame.file)]
    return [frame for frame in outside_helpers if not search(_INSTALLED, frame.file) or search(_TEST_FILE, frame.file)]


def own_frame(frames: Sequence[TracebackFrame]) -> TracebackFrame | None:
    """The innermost of the project's frames that is not a shared assertion's."""
    own = project_frames(frames)
    sites = [frame for frame in own if not _is_shared_assertion(frame)] or own
    return sites[-1] if sites else None


def _is_shared_assertion(frame: TracebackFrame) -> bool:
    """A project's own `assert_close` fails for every caller at the same line, so the caller is the place."""
    return bool(search(r"(?:^|_)assert", frame.function or "")) and not search(_TEST_FILE, frame.file)
