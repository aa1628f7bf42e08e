"""Hunks that come back when a file does."""

from assay.draft.aside import SetAside
from assay.draft.draft import Draft


def lines(words):
    return tuple(f"{word}\n" for word in words.split())


def test_a_hunk_that_lasted_through_a_checkout_is_put_back_though_another_went_stale():
    here, there = lines("a b c d e f g"), lines("x y z c d e f g")
    draft, aside = Draft().write("f", here, lines("a B c d e F g")), SetAside()
    lasting = draft.hunks[1]

    away, fates = aside.put_back(draft, "f", there).follow("f", {"f": there})
    back = aside.put_back(away, "f", here)

    assert [hunk.new for hunk in fates.stale] == [("B\n",)]
    assert (back.files["f"].live, back.hunks) == (here, (lasting,))
