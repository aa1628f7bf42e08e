"""Starts and runs tasks for the front doors, which send it commands and receive events."""
