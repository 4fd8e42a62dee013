"""Running tests again and again under pytest or unittest."""
