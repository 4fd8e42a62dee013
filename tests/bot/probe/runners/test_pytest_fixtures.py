"""Costly fixtures are kept from one round to the next."""

import pytest

from tests.support.trial_project import Sample, said

pytestmark = pytest.mark.slow


@pytest.fixture
def sample(tmp_path):
    return Sample(tmp_path)


def test_a_costly_fixture_is_kept_between_rounds_and_torn_down_at_the_end(sample):
    source = """
        import time, pytest

        @pytest.fixture(scope="module")
        def model():
            time.sleep(0.15)
            print("up", file=open("events", "a"), flush=True)
            yield
            print("down", file=open("events", "a"), flush=True)

        def test_a(model): pass
        def test_b(model): pass
    """
    assert len(sample.write({"test_a.py": source}).run(runs=3).runs) == 6
    assert (sample.folder / "events").read_text().split() == ["up", "down"]


def test_a_costly_fixture_that_cannot_be_torn_down_fails_every_run(sample):
    source = """
        import time, pytest

        @pytest.fixture(scope="session")
        def server():
            time.sleep(0.15)
            yield
            raise OSError("stuck")

        def test_a(server): pass
    """
    assert said(sample.write({"test_a.py": source}).run(runs=2, vetted=False).runs) == ["OSError: stuck"] * 2
