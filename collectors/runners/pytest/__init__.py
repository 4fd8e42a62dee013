"""pytest 3 to 9, with xdist, reruns, subtests and PyTorch's additions."""
