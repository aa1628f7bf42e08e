"""The user's files: live text, bytes on disk and git."""
