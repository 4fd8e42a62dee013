"""Has pytest show the two sides when one of the shared checks of an edit fails."""

import pytest

pytest.register_assert_rewrite("tests.support.skips")
