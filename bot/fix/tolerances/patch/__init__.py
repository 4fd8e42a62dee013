"""From a tolerance to an edit that reaches the failing case and no other."""
