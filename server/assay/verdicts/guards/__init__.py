"""Noticing a change to the checks themselves."""
