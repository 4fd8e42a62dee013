"""Logs on this machine: files, folders, archives and manifests."""
