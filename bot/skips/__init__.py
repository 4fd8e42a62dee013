"""Finds the skips in a project's source and skip lists, adds and removes them, and tries whether they can go.

- `listing` and `project` find the skips, as the plain values of `model`. `python_search` walks one Python file.
- `idioms/` has one module for each way of writing a skip.
- `analysis/` says what a condition, a decorator or a call means, and whether dropping it is safe.
- `edit/` removes and adds skips.
- `keys` names a skip, and `select` finds the skips that a command's arguments mean.
- `cleanup/` groups the skips, and puts first those that are most likely to go.
- `trial/` runs tests without their skip, and adds up the evidence that re-enables them.

To teach flakewarden a new idiom:

1. Write `idioms/NAME.py`, with a subclass of one of the classes in `idioms/base.py`. Its `find` gives a `SkipLocation`
   for each skip, with the steps that take it out. `idioms/pytestmark.py` is a short example.
2. Add the class to `idioms/registry.py`.
3. Write `tests/bot/skips/idioms/test_NAME.py`, with the diff that each removal must make.

Listing, the safety checks, removal and trials then work for it. It can be listed under the nearest `model.Idiom`, whose
values are part of the JSON output. A new name for a platform or a decorator is no new idiom: see `vocabulary`.
"""
