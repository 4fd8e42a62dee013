from tests.support.collecting import alone_and_without_pauses, collector, github, jenkins, serving  # noqa: F401
