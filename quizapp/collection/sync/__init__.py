"""Sync between devices, through immutable files in a directory or a git repository."""
