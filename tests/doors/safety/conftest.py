import pytest

from tests.support import programs
from tests.support.home import throwaway_home


@pytest.fixture
def home(monkeypatch):
    with throwaway_home(monkeypatch) as home:
        yield home


@pytest.fixture
def root(home):
    (folder := home / "code" / "shop").mkdir()
    return folder


@pytest.fixture(params=["overlay", "mirror", "no user namespaces"])
def assay(assay, request):
    """The command line on each kind of machine. The last is run by a user who is not root."""
    bwrap = programs.need("bwrap")
    if request.param in ("overlay", "mirror"):
        assay.env["ASSAY_ISOLATION"] = request.param
    else:
        user = ("--unshare-user", "--disable-userns", "--uid", "1000", "--gid", "1000")
        assay.under = (bwrap, "--dev-bind", "/", "/", *user, "--")
    return assay


def pytest_itemcollected(item):
    """Every test in this folder is slow."""
    item.add_marker(pytest.mark.slow)
