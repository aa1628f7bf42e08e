import pytest

from tests.support import programs
from tests.support.home import root  # noqa: F401 (a fixture)


@pytest.fixture(params=["overlay", "mirror", "no user namespaces"])
def assay(assay, request):
    """The command line on each kind of machine. The last is run by a user who is not root."""
    restricted = programs.without_user_namespaces()
    if request.param in ("overlay", "mirror"):
        assay.env["ASSAY_ISOLATION"] = request.param
    else:
        assay.under = restricted
    return assay


def pytest_itemcollected(item):
    """Every test in this folder is slow."""
    item.add_marker(pytest.mark.slow)
