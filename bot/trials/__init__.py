"""Trials: running tests many times, each run with its own seed, and perhaps with an edit.

`model.py` has what is asked and what comes back, and `local.run_trial` is the way in. It opens a `sandbox`, has a
`runner` make the runs (`python_tests.py` or `command.py`), and checks the failures in `vetting.py`. `request.py` is the
format in which the bot asks for a trial on another machine.
"""
