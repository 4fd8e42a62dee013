"""The command line. Each command has a module that reads its options, calls one function and prints."""

from bot.cli.app import main

__all__ = ["main"]  # the entry point that installed scripts name
