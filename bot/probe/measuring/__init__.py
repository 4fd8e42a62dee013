"""Recording how near each approximate assertion came to failing."""
