"""One module for each family of assertions, which reads its message."""
