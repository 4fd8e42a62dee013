"""Removes and adds skips. Every function here gives new texts, and none writes a file.

- To remove, start at `removal`. It uses `python_removal` and `unused_imports`.
- To add, start at `addition`. It chooses one of the `add_to_...` modules, which spell Python through `idiom_writer`.
"""
