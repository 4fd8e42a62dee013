"""The witness: what `gate` loads into the tests' own interpreter, to learn from the inside how their run went.

It only watches. Each process that runs tests leaves a record in a folder of `gate`'s, and one that is missing or
unfinished keeps the run red.
"""
