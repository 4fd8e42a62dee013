"""Finding approximate assertions in Python source."""
