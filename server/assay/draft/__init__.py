"""Hunks and edit matching. Pure: nothing here does I/O."""
