"""The runners whose logs are read. To add one, see `collectors.runners.core.reader.Reader`.

JUnit XML is no log, and `collectors.reading` hands it to its reader directly.
"""

from collectors.runners.acl import AclReader
from collectors.runners.bazel import BazelReader
from collectors.runners.boost import BoostReader
from collectors.runners.cargo import CargoReader
from collectors.runners.catch2 import Catch2Reader
from collectors.runners.core.reader import Reader
from collectors.runners.cppunit import CppUnitReader
from collectors.runners.ctest import CtestReader
from collectors.runners.doctest_cpp import DoctestCppReader
from collectors.runners.go import GoReader
from collectors.runners.go_json import GoJsonReader
from collectors.runners.gotestsum import GotestsumReader
from collectors.runners.gradle import GradleReader
from collectors.runners.gtest import GtestReader
from collectors.runners.julia import JuliaReader
from collectors.runners.nextest import NextestReader
from collectors.runners.pytest.reader import PytestReader
from collectors.runners.surefire import SurefireReader
from collectors.runners.teamcity import TeamCityReader
from collectors.runners.testflo import TestfloReader
from collectors.runners.testthat import TestthatReader
from collectors.runners.unittest.reader import UnittestReader

# Where a line fits two readers' openings that start alike, the earlier gets it.
RUNNERS: tuple[type[Reader], ...] = (
    PytestReader,
    UnittestReader,
    GtestReader,
    Catch2Reader,
    SurefireReader,
    AclReader,
    CtestReader,
    BazelReader,
    CargoReader,
    NextestReader,
    GoReader,
    GoJsonReader,
    GotestsumReader,
    JuliaReader,
    TestthatReader,
    GradleReader,
    TeamCityReader,
    DoctestCppReader,
    BoostReader,
    CppUnitReader,
    TestfloReader,
)
