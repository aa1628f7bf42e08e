"""What must hold between the editor's texts and what the server says of them."""

from lsprotocol import types

from tests.simulation.stand_ins import printed
from tests.simulation.texts import marks, with_lf
from tests.support.offsets import offset_at


def on_offer(task):
    return [hunk for hunk in task["hunks"] if hunk["status"] != "stale"]


def span_of(desk, hunk):
    text, place = desk.live()[hunk["path"]], hunk["range"]
    return [offset_at(text, types.Position(**place[at]), desk.encoding) for at in ("start", "end")]


def draft_of(desk, task):
    """The editor's own texts with the task's hunks, each of which must sit on its old text."""
    files, hunks = desk.live(), on_offer(task)
    for hunk in reversed(hunks):
        path = hunk["path"]
        if hunk["kind"] == "create":
            assert not files.get(path, "").strip("\r\n"), f"{path} would be overwritten"
            files[path] = hunk["new"]
        elif hunk["kind"] != "move":
            text = files[path]
            start, end = span_of(desk, hunk)
            assert text[start:end] == hunk["old"], f"{hunk} is misplaced in {text!r}"
            files[path] = text[:start] + hunk["new"] + text[end:]
            if hunk["kind"] == "delete":
                assert not files.pop(path), f"More of {path} would go than the hunk shows"
    for hunk in hunks:
        if hunk["kind"] == "move":
            to = next(path for path, uri in desk.uris.items() if uri == hunk["to"])
            assert to not in files, f"{to} would be overwritten"
            files[to] = files.pop(hunk["path"])
    return files


def server_has_the_editors_text(desk):
    held = {
        file.relative_to(desk.root).as_posix(): "".join(lines)
        for file, lines in desk.server.documents.buffers.items()
    }
    shown = {path: buffer.text for path, buffer in desk.buffers.items() if buffer.reported}
    # A blank buffer whose file the server has deleted holds nothing of the user's.
    shown = {path: text for path, text in shown.items() if path in held or path in desk.live()}
    # The server goes by the disk once it has written there. An empty new file gives the editor's
    # empty buffer nothing to reload, and so nothing to report.
    held |= {path: "" for path in shown.keys() - held.keys() if desk.disk.get(path) == ""}
    assert held == shown, f"The server's text is not the editor's: {held} != {shown}"


def no_unaccepted_text(desk, accepted):
    texts = [*desk.disk.values(), *(buffer.text for buffer in desk.buffers.values())]
    leaked = marks("a", *texts) - accepted
    assert not leaked, f"Unaccepted text reached the user: {leaked}"


def draft_keeps_keystrokes(desk, draft, replaced):
    lost = marks("u", *desk.live().values()) - marks("u", *draft.values()) - replaced
    assert not lost, f"The draft lacks keystrokes that the agent never replaced: {lost}"


def agent_sees(task, draft):
    for path, lines in task.draft.texts.items():
        text = None if lines is None else "".join(lines)
        assert text == draft.get(path), f"The agent's {path} is {text!r}, not {draft.get(path)!r}"


def verdict_belongs_to(verdict, draft):
    seen = verdict.checks[0].output
    assert seen == printed(draft), f"A fresh verdict on {seen} stands for {printed(draft)}"


def hunks_never_change(task, known):
    for hunk in task["hunks"]:
        content = (with_lf(hunk["old"]).rstrip("\n"), with_lf(hunk["new"]), hunk["to"])
        assert known.setdefault(hunk["id"], content) == content, f"{hunk} changed under its id"
