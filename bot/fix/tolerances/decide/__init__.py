"""From measured errors to a tolerance or a refusal, by pure functions. Start at `decision.py`.

What passes for noise though it is a bug: an error within the noise; one that is bell-shaped, as often up as down, on
every element of every run, and under the size that the dtype explains; and one that scatters as a sample's mean does.

What is refused though it is harmless: inputs that vary in scale by decades from run to run; near-zero outputs in rows
of very different scale; ill-conditioned float32 problems; a very long sum whose terms the test does not hold in a
variable; and `assert_allclose(norm(a - b), 0)`, which shows the probe only the norm.

`python -m benchmarks.tolerances` measures both. Run it after changing any threshold here.
"""
