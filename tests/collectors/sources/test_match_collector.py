from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from collectors.sources.actions.uploaders import UPLOADED
from collectors.sources.match_collector import MatchCollector


@given(st.lists(st.integers(0, 90), max_size=6))
def test_a_scanner_finds_the_same_however_the_blocks_fall(cuts):
    text = b"noise Artifact ID is 123456\nmore noise\nArtifact ID 78\n" + b"." * 40
    scanner, edges = MatchCollector(UPLOADED), [0, *sorted(cuts), len(text)]
    for start, end in pairwise(edges):
        scanner(text[start:end])
    assert scanner.found == [("123456",), ("78",)]
