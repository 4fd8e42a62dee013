"""Gradle's test task."""

from collectors.runners.core.reader import Reader


class GradleReader(Reader):
    name = "gradle"
    openings = ()
