"""One module for each test runner. Checks are detected in this order."""

from assay.runners.adapters import cargo, go, jest, mocha, nextest, node, pytest, unittest, vitest

RUNNERS = (
    pytest.RUNNER,
    unittest.RUNNER,
    unittest.DJANGO,
    node.RUNNER,
    jest.RUNNER,
    vitest.RUNNER,
    mocha.RUNNER,
    cargo.RUNNER,
    nextest.RUNNER,
    go.RUNNER,
)
