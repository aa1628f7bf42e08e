import pytest


def pytest_itemcollected(item):
    """Every test in this folder is slow."""
    item.add_marker(pytest.mark.slow)
