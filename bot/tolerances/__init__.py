"""Approximate assertions: finding them, choosing a tolerance from measurement or refusing to, and editing them.

Start at `fixing.py`, which lists the steps of `flakewarden fix`. Each step has a package:

- `measure/` runs a test under the probe, before a patch and with it.
- `decide/` turns the measured errors into a tolerance or a refusal, by pure functions.
- `find/` recognises the assertions in Python source.
- `patch/` turns a tolerance into an edit that reaches the failing case and no other.

`cpp/` has the same steps for C++, where no probe runs. `audit/` lists and measures a whole tree.

A new **assertion family** is one entry in `find/families.py`, which says how its tolerances are written, and one case
in `tests/bot/tolerances/audit/test_listing.py`. If it does not call an assertion that the probe measures already, it
also needs an entry in `bot/probe/measuring/families.py`.

A new **cause**, which is a sign that errors are not noise, is one function in `decide/causes.py`, added to `_CHECKS`
there, and one test in `tests/bot/tolerances/decide/test_causes.py`. If no `RefusalKind` fits it, add one in `model.py`
and to the table in `docs/tolerances.md`. A harmless cause is a `NoiseCause`, which `noise_cause` picks.
"""
