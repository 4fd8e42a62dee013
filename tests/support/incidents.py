"""Histories of several tests, for the tests of incidents."""

from dataclasses import replace

from collectors.records import Signature
from tests.support.timeline import NOISE, failed

HELPER = replace(NOISE, file=None, line=None, function=None)  # all that a library's own assertion shows
PRICE = Signature(exception="KeyError", message="'price'", file="shop/cart.py", function="total")
STOCK = Signature(exception="RuntimeError", message="out of stock", file="shop/store.py", function="take")


def play(ci, records, environments=(), **facts):
    """`records` gives each test its letters, as in `Timeline.play`, and its signature."""
    for position in range(len(next(iter(records.values()))[0])):
        marks = {test: (letters[position], signature) for test, (letters, signature) in records.items()}
        report = {
            "passed": ("z.py::test_fine", *(test for test, (mark, _) in marks.items() if mark == ".")),
            "skipped": tuple(test for test, (mark, _) in marks.items() if mark == "s"),
            "results": tuple(
                failed(test, way, int(mark == "R")) for test, (mark, way) in marks.items() if mark in "FR"
            ),
            "environment": environments[position] if environments else {},
        }
        ci.add(report, **facts)
    return ci.assessment().incidents
