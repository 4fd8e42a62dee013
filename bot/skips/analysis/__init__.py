"""What source code means for a skip. Every idiom and every edit asks these modules, and they know no idiom.

- `conditions`, `marks` and `stops` say where a condition, a decorator or a statement skips.
- `locations` and `steps` hold a skip that was found, and the way to take it out.
- `hazards` says what else would change if it were taken out, with the help of `side_effects` and `wrappers`.
- `import_effects` and `exports` say whether an import can be added or removed unnoticed.
- `syntax`, `table_entries` and `list_files` are small questions about syntax trees, tables and skip lists.
"""
