"""Finding a project's checks, and reading per-test results from what they print and write."""
