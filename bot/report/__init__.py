"""The web report: written to a folder by `write.py`, or served live by `bot.service` from the same templates.

`site.py` makes each file. The pages in the navigation bar are in `pages/`, one module each, and `details.py` has the
page of one test or one cause. They draw on `overview.py` for the verdicts, and on `side_data.py` for the rest.
"""
