"""One module for each family of assertions, which reads its messages. `collectors.signatures.registry` lists them.

Three are not listed there: `bounds` and `gmock` are parts of other families, and `infrastructure` is asked last.
"""
