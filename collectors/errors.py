"""The one kind of error that users are meant to see."""


class UserError(Exception):
    """Bad input, bad usage or a service out of reach: printed without a traceback, with exit status 2."""
