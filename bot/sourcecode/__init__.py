"""Reading and editing the user's source files, so that every other byte stays."""
