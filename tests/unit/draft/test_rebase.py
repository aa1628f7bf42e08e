from assay.draft.hunk import Hunk, Kind, Status
from assay.draft.rebase import follow


def test_a_hunk_of_nothing_but_line_endings_is_seen_to_arrive():
    hunk = Hunk("h1", "a.txt", Kind.EDIT, 0, ("\r\n",), ("\n",))

    assert follow(("\r\n", "\n"), [hunk], ("\n", "\n")).accepted == (hunk,)
    assert follow(("\r\n", "\n"), [hunk], ("\r\n", "\r\n")).kept == (hunk,)


def test_an_accept_is_seen_where_its_first_lf_joins_the_cr_above_it():
    old = ("a\r", "b\n", "c\n", "d\n")
    sent = (
        Hunk("1", "f", Kind.EDIT, 1, ("b\n",), ("\n", "x\n"), status=Status.APPLYING),
        Hunk("2", "f", Kind.EDIT, 2, ("c\n",), (), status=Status.APPLYING),
    )

    fates = follow(old, sent, ("a\r\n", "x\n", "d\n"))

    assert (fates.accepted, fates.stale) == (sent, ())
