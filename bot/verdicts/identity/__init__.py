"""The first stage of judging: which of the stored names are one test."""
