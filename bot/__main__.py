"""`python -m bot`, by which the service and the demo start flakewarden."""

from bot.cli import main

main()
