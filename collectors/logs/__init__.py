"""What a log holds around its tests: line prefixes, the commit and the environment."""
