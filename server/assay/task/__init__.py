"""A task's data: what was asked, its draft, its conversation and its events."""
