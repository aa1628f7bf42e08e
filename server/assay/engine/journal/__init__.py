"""Saving tasks, opening them again, and clearing old ones."""
