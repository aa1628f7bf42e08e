"""Errors, limits and plain text. Nothing here does I/O."""
