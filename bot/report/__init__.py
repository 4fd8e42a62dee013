"""The web report: written to a folder by `write.py`, or served live by `bot.service` from the same templates.

`site.py` makes each file. The pages in the navigation bar are in `pages/`, one module each, and `details/` has the
page of one incident and that of one test. They draw on `overview.py` for the verdicts, and on `side_data.py` for the
rest.
"""
