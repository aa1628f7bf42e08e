"""The mirror: running commands in a copy of the workspace."""
