"""The ways into the history: from CI, from files, and from an earlier cycle's artifact."""
