"""What `verify` watches in a test: its assertions of every kind, the values in them, and its calls of the project.

bot/probe/observers/checks.py is the way in.
"""
