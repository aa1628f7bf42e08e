"""From a draft to a verdict."""
