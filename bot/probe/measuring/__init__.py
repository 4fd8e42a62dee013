"""Records how near each approximate assertion came to failing. The real assertion alone gives the verdict.

`families` lists the assertions. `assertions` and `instrument` put the `recorder` between them and the tests, and the
recorder has `measure` turn each call into a reading.
"""
