import pytest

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


@pytest.mark.parametrize(
    ("old", "new", "arrives"),
    [
        ("a\nb\n", "a\nB\n\n", True),
        ("a\nb\n\n", "a\nB\n", True),
        ("a\nb\n", "a\nc\n\n", False),
        ("a\nb\n", "a\nb\n\n", False),
        ("a\nb\n\n", "a\nb\n", False),
    ],
)
def test_a_blank_last_line_that_comes_or_goes_hides_no_arrival(old, new, arrives):
    hunk = Hunk("h1", "f", Kind.EDIT, start=1, old=("b\n",), new=("B\n",))

    fates = follow(tuple(old.splitlines(True)), [hunk], tuple(new.splitlines(True)))

    assert fates.accepted == ((hunk,) if arrives else ())
