"""Adding and removing skips, where that can be shown to change nothing else."""
