"""Where an editor or git reads a file's bytes differently from Assay."""

import pytest

from assay.agent.storable import require_storable
from assay.core.errors import AssayError
from assay.draft.draft import Draft
from assay.workspace.content import decode
from assay.workspace.live import read_saved
from assay.workspace.patches import exact_patch
from tests.doors.faults.stories import git_apply
from tests.support.projects import commit_all, git, write


def test_a_buffer_that_has_lost_a_character_is_not_edited():
    encoding = decode(b"caf\xe9\none\n", "a.txt")[1]

    with pytest.raises(AssayError, match="reopen it as latin-1"):
        require_storable("a.txt", "caf\ufffd\none\n", ("caf\ufffd\n", "1\n"), encoding)


def test_a_buffer_in_its_true_encoding_takes_only_characters_that_are_sure_to_fit():
    encoding = decode("привет\none\n".encode("cp1251"), "a.txt")[1]

    require_storable("a.txt", "привет\none\n", ("привет\n", "1\n"), encoding)
    with pytest.raises(AssayError, match="cannot hold '😀'"):
        require_storable("a.txt", "привет\none\n", ("привет\n", "😀\n"), encoding)


@pytest.mark.parametrize("attributes", ["", "* text=auto eol=crlf\n"])
@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_git_takes_the_diff_whatever_its_filters_and_hashes(root, attributes, hashes):
    files = {"utf8.txt": "café\r\none\r\n".encode(), "latin1.txt": b"caf\xe9\r\none\r\n"}
    git(write(root, {**files, ".gitattributes": attributes}), "init", "--object-format", hashes)
    commit_all(root)
    draft = Draft()
    for name in files:
        draft = draft.write(name, read_saved(root, name), ("café\r\n", "1\r\n"))

    git_apply(root, exact_patch(root, draft, Draft(), {}))

    for name, data in files.items():
        assert (root / name).read_bytes() == data.replace(b"one", b"1")
