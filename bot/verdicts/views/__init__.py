"""Verdicts arranged for others to print: as JSON, by platform and by week."""
