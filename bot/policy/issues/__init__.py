"""One issue for each incident. Start at `plan.py`.

`causes` and `topics` say what the bot may act on, `tracking` matches that to the issues that exist, `following` keeps
those issues current, and `closing` says when one is over.
"""
