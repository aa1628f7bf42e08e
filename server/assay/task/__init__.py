"""A task: what was asked, its draft, its conversation and its events."""
