"""What a log holds around its tests: its encoding, line prefixes, the time, the commit and the environment."""
