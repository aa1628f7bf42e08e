import pytest

from tests.integration.vcs.repository import LINES
from tests.support.projects import commit_all, write


@pytest.fixture
def repo(root):
    return commit_all(write(root, {"a.txt": LINES, "b.txt": LINES, ".gitignore": "*.log\n"}))
