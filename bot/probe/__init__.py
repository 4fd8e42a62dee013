"""What runs in the tests' own interpreter: standard library only, Python 3.8 and up.

It is loaded there by path and under another name, so its imports of its own modules are relative.
"""
