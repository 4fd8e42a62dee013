"""`audit`: every approximate assertion of a tree, and how near each comes to its limit."""
