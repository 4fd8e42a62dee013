import os
import unittest

# The demo needs no GPU: its "rocm" machine is this one, with a variable set.
TEST_WITH_ROCM = os.environ.get("TEST_WITH_ROCM") == "1"

skipIfRocm = unittest.skipIf(TEST_WITH_ROCM, "fails on ROCm")
