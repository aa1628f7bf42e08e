"""The extension's own tests, of the logic that needs no editor."""

import subprocess

from tests.support.programs import need


def test_word_marks_and_conversation_entries(extension):
    subprocess.run([need("npm"), "test"], cwd=extension, check=True, stdin=subprocess.DEVNULL)
