"""Telling a failure that repeats from a flaky test."""
