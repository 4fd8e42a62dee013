"""`flakewarden fix`: finds why a test is flaky, and then patches it or refuses. Start at `fixing.py`."""
