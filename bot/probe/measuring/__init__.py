"""Records how near each approximate assertion and each bound came to failing. The real assertion gives the verdict.

`families` lists the libraries' assertions, and `assertions` wraps them. `orderings` and `distances` recognise what has
no function, such as `score > 0.9`, and `instrument` leads that through the `hook`, by `taps`. Both ways end at the
`recorder`, which has `measure` or `bounds` turn each call into a reading.
"""
