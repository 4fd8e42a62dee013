"""Plumbing that knows nothing of flaky tests."""
