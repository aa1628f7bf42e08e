import pytest

from tests.support.projects import commit_all, write
from tests.vcs.repository import LINES


@pytest.fixture
def repo(root):
    return commit_all(write(root, {"a.txt": LINES, "b.txt": LINES, ".gitignore": "*.log\n"}))
