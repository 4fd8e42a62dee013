"""CppUnit."""

from collectors.runners.core.reader import Reader


class CppUnitReader(Reader):
    name = "cppunit"
    openings = ()
