"""One cycle of the bot: look, decide, and carry the actions out.

`act` picks the kind of cycle, `online` or `offline` builds its `Situation`, and `loop` runs the steps of `bot.policy`.
"""
