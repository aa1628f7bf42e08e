"""Mutation testing of a change that has passed: which hunks the tests really cover."""
