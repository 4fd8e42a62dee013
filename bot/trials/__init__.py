"""Running tests many times on this machine, with an edit, and the request that asks for that elsewhere."""
