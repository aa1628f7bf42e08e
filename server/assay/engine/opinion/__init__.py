"""A second opinion: a new conversation writes tests of the task, and never sees the change."""
