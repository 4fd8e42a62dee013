"""testflo."""

from collectors.runners.core.reader import Reader


class TestfloReader(Reader):
    name = "testflo"
    openings = ()
