"""Approximate assertions: finding them, choosing a tolerance from measurement or refusing to, and editing them."""
