"""Git: reading a repository, and committing to it."""
