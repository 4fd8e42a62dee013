"""`flakewarden verify`: judges anybody's fix of a flaky test. Start at `verifying.py`."""
