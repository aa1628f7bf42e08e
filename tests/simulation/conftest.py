import pytest

from tests.simulation.notes import Notes


@pytest.fixture
def notes(root, tmp_path, endpoint, launch, monkeypatch):
    """The project of `notes.py`. In a mirror, its check can keep a log outside the workspace."""
    monkeypatch.setenv("ASSAY_ISOLATION", "mirror")
    return Notes(root, tmp_path, endpoint, launch)


def pytest_itemcollected(item):
    """Every test in this folder is slow."""
    item.add_marker(pytest.mark.slow)
