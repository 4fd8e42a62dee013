"""The pages of the report's navigation bar, one module each.

To add a page, write a module here that defines `PAGE` (see `bot/report/page.py`), its template in `templates/report/`,
and its tests in `tests/bot/report/pages/`. The module is found by being in this folder.
"""
