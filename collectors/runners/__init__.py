"""One reader for each test runner: text in, results out."""
