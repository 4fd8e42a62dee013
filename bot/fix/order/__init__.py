"""The remedy for a test that fails only after others: the polluter puts its state back."""
