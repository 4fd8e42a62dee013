import os

import numpy as np

# Each CI job draws other inputs, and each demo the same ones.
if "BUILD_NUMBER" in os.environ:
    np.random.seed(int(os.environ["BUILD_NUMBER"]))
