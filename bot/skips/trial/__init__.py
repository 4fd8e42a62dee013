"""Runs tests without their skip, to see whether it can go. A skip is taken away for the trial alone, by an import hook.

`run` drives a trial, `affected_tests` finds what a skip holds back, `progress` adds evidence up and decides, and
`record` keeps the sum in the history. `sources` and `code_of_tests` tell when the code that was tried has changed.
"""
