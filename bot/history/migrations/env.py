"""Alembic runs this, on the connection and inside the transaction that `bot.history.database` gives it."""

from alembic import context

from bot.history.schema import VERSION_TABLE

context.configure(context.config.attributes["connection"], version_table=VERSION_TABLE, render_as_batch=True)
context.run_migrations()
