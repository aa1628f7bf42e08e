"""Checks that belong to no task: on live text, on the user's own changes, and of the setup."""
