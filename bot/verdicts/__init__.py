"""Pure statistics: a snapshot of the history in, verdicts out."""
