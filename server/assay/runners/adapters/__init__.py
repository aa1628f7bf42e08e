"""One module for each test runner. Checks are detected in this order."""

from importlib import import_module

from assay.runners.adapter import Runner

_MODULES = (
    "pytest",
    "unittest",
    "django",
    "node",
    "jest",
    "vitest",
    "mocha",
    "cargo",
    "nextest",
    "go",
)
RUNNERS: list[Runner] = [import_module(f"{__name__}.{name}").RUNNER for name in _MODULES]
