"""Rust's `cargo nextest`."""

from collectors.runners.core.reader import Reader


class NextestReader(Reader):
    name = "nextest"
    openings = ()
