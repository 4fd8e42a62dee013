"""R's testthat."""

from collectors.runners.core.reader import Reader


class TestthatReader(Reader):
    name = "testthat"
    openings = ()
