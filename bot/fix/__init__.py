"""`flakewarden fix`: finds why a test is flaky, and then patches it or refuses. Start at `fixing.py`.

- `measure/` runs the test alone, under the probe.
- `causes/` finds the causes that no patch may cure.
- `loosening.py` is the remedy for rounding and sampling, with `tolerances/` and `bounds/` for the two kinds of limit.
- `order/` is the remedy for a test that another one pollutes.
- `changes.py` turns what a remedy decided into new source, here and in the bot. `layout/` formats it.

A new **cause with no remedy** is a function that `causes/diagnosis.py` calls, and a `RefusalKind` in `model.py`. A new
**remedy** is a package with its own kind of `Change`, which `changes.py` applies and `fixing.py` tries.
"""
