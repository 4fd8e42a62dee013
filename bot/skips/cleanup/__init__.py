"""Skips as a clean-up job. `skips list`, the report's page and the API all show the one `CleanUp` that `plan` makes.

`evidence` finds each skip's trials and which of them are void, `outlook` says how likely the skip is to go, and
`commands` gives the commands that try it and remove it.
"""
