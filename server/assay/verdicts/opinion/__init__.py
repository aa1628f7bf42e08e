"""Running tests that were written without sight of a change, and weighing their failures."""
