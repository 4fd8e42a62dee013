"""pytest 3 to 9, with xdist, reruns, subtests and PyTorch's additions.

`reader` follows the output from part to part, and notes what it says in a `PytestSession`. It leaves the first part
to `progress`. When the run ends, `conclusion` turns the notes into results, and `failures` works out the failed ones.
"""
