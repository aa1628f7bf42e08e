"""From a change to a verdict."""
