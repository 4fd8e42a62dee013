"""JUnit XML, whoever wrote it."""
