"""Commands in comments: `/flakewarden VERB [TEST] [on PLATFORM]`, from a person with write access.

`syntax` reads one, `targets` finds its tests, `take` enters it in the ledger, and `replies` answers it. The trials and
pull requests that it asks for are planned from the ledger, with all the others.
"""
