"""Pure statistics: a snapshot of the history in, verdicts and incidents out. `assessment.py` runs the stages."""
