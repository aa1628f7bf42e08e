"""The probes reach a check, and report back, under both methods of isolation."""

import pytest

from tests.integration.ecosystems.expected import NODE, PYTEST
from tests.integration.ecosystems.support import named, places, reader_for, sample
from tests.integration.sandbox.bench import Bench, need_overlay
from tests.support.programs import need


@pytest.mark.parametrize("method", ["overlay", "mirror"])
async def test_a_wrapped_check_names_its_tests_and_places_them_in_the_root(root, method):
    need("node")
    if method == "overlay":
        await need_overlay(root)
    bench = Bench(sample(sample(root, "pytest"), "node"), method)
    reader = reader_for(root, "pytest -q --continue-on-collection-errors; node --test")
    try:
        results = reader.read(await bench.isolation.run(bench.snapshot(), reader.command()))
    finally:
        await bench.isolation.close()
    assert places(results) == PYTEST.failures | NODE.failures
    assert named(results, "passed") == PYTEST.passed | NODE.passed
    assert not results.unfinished
