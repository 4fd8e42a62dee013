"""Runs tests again and again, under pytest or unittest.

A runner is a module with a function `run(worker)`, which returns the exit status. ../worker.py says what it has to
call, and `_choose_runner` in ../main.py picks it by the setting `[trials] runner`.
"""
