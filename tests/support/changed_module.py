"""A module of tests, which the tests of `stress --changed` edit."""

SOURCE = '''"""Tests."""
import pytest
from ops import add

LIMIT = 1e-5

def check(x): assert x < LIMIT

@pytest.fixture
def data(): return 7

def test_add(): check(add(1, 2))
def test_add_twice(data): pass

class Base:
    def setUp(self): self.size = 3
    def test_inherited(self): return 4

class TestOps(Base):
    def helper(self): return 5
    def test_sum(self): self.helper()
    def test_mean(self): return 6

class TestOther:
    def test_sum(self): return 8

instantiate(TestOps)
'''
