"""Where jobs and their files come from."""
