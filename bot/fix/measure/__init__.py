"""Running a test under the probe, before a patch and with it."""
