"""Rust's `cargo test`."""

from collectors.runners.core.reader import Reader


class CargoReader(Reader):
    name = "cargo"
    openings = ()
