import pytest

from assay.config.load import load_settings
from assay.store.trust import Trust
from tests.support.projects import commit_all, write

CART = """\
def total(prices):
    return sum(prices)


def label(name):
    return name
"""
DISCOUNTED = CART.replace(
    "    return sum(prices)\n",
    "    if sum(prices) >= 100:\n        return sum(prices) - 10\n    return sum(prices)\n",
)
TESTS = """\
import unittest

from cart import total


class Cart(unittest.TestCase):
    def test_small(self):
        self.assertEqual(total([20, 30]), 50)
"""
NEW_TEST = """
    def test_total(self):
        self.assertEqual(total([70, 80]), 140)
"""


@pytest.fixture
def cart(root):
    """A committed project whose tests pass."""
    settings = '[[checks]]\nname = "tests"\nrun = "python -m unittest"\n'
    files = {"cart.py": CART, "test_cart.py": TESTS, "assay.toml": settings}
    commit_all(write(root, files | {".gitignore": "__pycache__/\n"}))
    Trust(root).trust(load_settings(root).settings.checks)
    return root
