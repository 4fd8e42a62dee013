"""Decides what the bot does. Each `plan_*` function takes a `Situation`, and gives actions and the next ledger.

Nothing here writes anywhere: `bot.cycle` stores the ledger and carries the actions out.
"""
