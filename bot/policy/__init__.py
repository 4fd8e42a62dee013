"""What to do, decided by pure functions: a situation in, actions and the next ledger out."""
