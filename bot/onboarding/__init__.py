"""The first commands that a new user runs: `demo`, `init` and `doctor`."""
