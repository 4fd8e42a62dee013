"""Python's unittest in its old and new spellings, and the runners built on it: nose, absl and xmlrunner."""
