"""What Python code means for a skip."""
