"""What checks see while the editor has a file open in a legacy encoding."""

import pytest

from assay.workspace.live import Workspace
from assay.workspace.view import View


@pytest.mark.parametrize(("encoding", "word"), [("cp1251", "привет"), ("shift_jis", "日本語")])
def test_checks_see_the_bytes_that_saving_would_write(root, encoding, word):
    file = root / "words.txt"
    file.write_bytes(f"{word}\r\n".encode(encoding))

    def changes(*lines):
        return View(Workspace(root, {file: lines})).snapshot().changes

    assert changes(f"{word}\n") == {}
    edited = changes(f"{word}\n", "more\n")["words.txt"]
    assert edited.data == f"{word}\r\nmore\r\n".encode(encoding)
