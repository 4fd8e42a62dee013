"""Approximate assertions: finding them, choosing a tolerance from measurement or refusing to, and editing them.

- `decide/` turns the measured errors into a tolerance or a refusal, by pure functions.
- `find/` recognises the assertions in Python source.
- `patch/` turns a tolerance into an edit that reaches the failing case and no other.
- `verifying.py` runs the test with that edit.
- `cpp/` has the same steps for C++, where no probe runs.

A new **assertion family** is one entry in `find/families.py`, which says how its tolerances are written, and one case
in `tests/bot/audit/test_listing.py`. If it does not call an assertion that the probe measures already, it also needs
an entry in `bot/probe/measuring/families.py`.

A new **sign of a bug** in the errors is one function in `decide/causes.py`, added to `_CHECKS` there, and one test in
`tests/bot/fix/tolerances/decide/test_causes.py`. If no `RefusalKind` fits it, add one in `bot/fix/model.py` and to the
table in `docs/fix.md`.
"""
