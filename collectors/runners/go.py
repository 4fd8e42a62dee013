"""`go test`."""

from collectors.runners.core.reader import Reader


class GoReader(Reader):
    name = "go"
    openings = ()
