"""Tolerances in C++, where only what the failures printed is known."""
