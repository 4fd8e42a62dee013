"""`stress`: run tests many times, and explain what was seen."""
