"""One module for each test runner. Checks are detected in this order."""

from assay.runners.adapters import cargo, go, jest, node, pytest, unittest, vitest

RUNNERS = (
    pytest.RUNNER,
    unittest.RUNNER,
    unittest.DJANGO,
    node.RUNNER,
    jest.RUNNER,
    vitest.RUNNER,
    cargo.RUNNER,
    go.RUNNER,
)
