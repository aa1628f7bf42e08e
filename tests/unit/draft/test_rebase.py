from assay.draft.hunk import Hunk, Kind
from assay.draft.rebase import follow


def test_a_hunk_of_nothing_but_line_endings_is_seen_to_arrive():
    hunk = Hunk("h1", "a.txt", Kind.EDIT, 0, ("\r\n",), ("\n",))

    assert follow(("\r\n", "\n"), [hunk], ("\n", "\n")).accepted == (hunk,)
    assert follow(("\r\n", "\n"), [hunk], ("\r\n", "\r\n")).kept == (hunk,)
