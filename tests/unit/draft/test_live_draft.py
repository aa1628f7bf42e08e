"""A draft beside files that other programs write."""

from assay.workspace.live import Workspace
from assay.workspace.live_draft import LiveDraft


async def test_a_file_that_is_caught_half_rewritten_keeps_its_hunks(root):
    class Checkout(Workspace):
        """Git removes a file and then writes it, and the first look falls between the two."""

        async def read_all(self, paths):
            texts = await super().read_all(paths)
            (root / "a.txt").write_text("above\nold\n")
            return texts

    live = LiveDraft(Checkout(root), "t")
    live.draft = live.draft.write("a.txt", ("old\n",), ("new\n",))

    await live.sync()

    assert (live.draft.texts, live.draft.stale) == ({"a.txt": ("above\n", "new\n")}, ())
