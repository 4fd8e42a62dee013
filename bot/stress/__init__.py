"""`flakewarden stress`: runs tests many times in a trial, and explains what was seen. It starts in `running.py`."""
