"""The supervisor: a small program that confines one command, watches it and ends it.

Every check waits for it to load, so it imports little, and nothing from the rest of Assay. It is
started as the top-level package `supervisor`, which is why its own imports are relative.
"""

MARK = "_ISOLATED_RUN"
"""A variable that tells a run's descendants from other processes, whoever their parent is now."""

GO_ON, STOP, PAST_LIMIT = b".", b"x", b"!"
"""What `steps.py` can be told."""
TEARDOWN_SECONDS = 30
