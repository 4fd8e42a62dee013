"""CI runs of a person's pull request, to play in a `World`."""

from collectors.records import Signature

WRONG = Signature(exception="KeyError", message="KeyError: 'price'", file="shop.py", line=3, function="total")


def run(world, pull, *results, **facts):
    head = world.github.objects.head("topic")
    return world.add(*results, **{"pr": pull["number"], "branch": "topic", "head": head} | facts)
