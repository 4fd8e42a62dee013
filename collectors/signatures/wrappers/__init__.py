"""One module for each tool that reports a failure inside a failure of its own. `registry` lists them.

The outer exception and its place are the same whatever went wrong, so a fingerprint must come from what is inside.
"""
