"""Changing the draft, and the rules that every change must pass."""

import asyncio
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from assay.agent import prompts
from assay.agent.storable import require_storable, require_valid_notebook
from assay.agent.workbench import Workbench
from assay.core.errors import AssayError
from assay.core.limits import MAX_HUNKS
from assay.draft.binary import is_binary
from assay.draft.draft import Draft, Texts
from assay.draft.lines import Lines, split_lines
from assay.redaction.restoring import restore_marks
from assay.task.events import EventKind
from assay.task.records import Rejection
from assay.workspace.content import Encoding, Form, form_of
from assay.workspace.live import load_saved
from assay.workspace.live_draft import LiveDraft

_USER_WAS_TYPING = "Nothing was changed: the user changed a file meanwhile. Try again."


class Rewritten(NamedTuple):
    """A file's lines before and after a change. None stands for no file."""

    before: Lines | None
    after: Lines | None


async def move_file(bench: Workbench, path: str, to: str) -> None:
    live = bench.task.live
    await live.quiet()
    text = "".join(await any_file(bench, path))
    if not path.endswith(".ipynb"):
        await asyncio.to_thread(require_valid_notebook, to, "", text)
    form, replaced = await _form(bench, path), await _form(bench, to)
    texts = await live.workspace.read_all([path, to])
    # From here on nothing awaits. The user may have made or removed either file meanwhile.
    if live.draft.texts.get(to, texts[to]) is not None:
        raise AssayError(f"Nothing was changed: {to} already exists. Choose another path.")
    _require_room(bench, to)
    if live.draft.texts.get(path, texts[path]) is None:
        raise AssayError(prompts.NO_SUCH_FILE.format(path=path))
    moved, file = live.draft.move(path, to, texts), live.draft.files.get(live.draft.source(path))
    mode = form.made(file.executable if file else None).executable
    # In the place of a file that the draft has deleted, it is an edit of that file.
    stays = form if moved.source(to) != to or texts[to] is None else replaced
    _propose(bench, moved.chmod(to, texts[to], _mode_change(stays, mode)))
    live.forms |= {path: form, to: stays}
    if path in bench.task.work.shown:
        bench.task.work.shown[to] = bench.task.work.shown[path]


async def any_file(bench: Workbench, path: str) -> Lines:
    """A file of the draft, which may be binary."""
    await _form(bench, path)
    draft, saved = await _at_rest(bench.task.live, path)
    if (lines := draft.texts.get(path, saved)) is None:
        raise AssayError(prompts.NO_SUCH_FILE.format(path=path))
    return lines


async def change_mode(bench: Workbench, path: str, executable: bool) -> bool:
    """Set or clear a file's executable bit in the draft. Returns whether that changed it."""
    form = await _form(bench, path)
    draft, saved = await _at_rest(bench.task.live, path)
    _propose(bench, changed := draft.chmod(path, saved, _mode_change(form, executable)))
    return changed is not draft


async def change_file(
    bench: Workbench,
    path: str,
    change: Callable[[str | None], str | None],
    *,
    encoding: Encoding | None = None,
) -> Rewritten:
    """Propose what `change` makes of a file's text in the draft. None stands for no file.

    Only a change that brings the `encoding` of real bytes may make a binary file.
    """
    live = bench.task.live
    form = await _form(bench, path, encoding)

    def work_out(draft: Draft, saved: Lines | None) -> tuple[Rewritten, Draft]:
        before = draft.texts.get(path, saved)
        old = None if before is None else "".join(before)
        new = change(old)
        if old and new:
            new = restore_marks(bench.secrets, old, new)
        after = None if new is None else split_lines(new)
        if after is not None and not (encoding and is_binary(after)):
            require_storable(path, old or "", after, form.encoding)
        return Rewritten(before, after), draft.write(path, saved, after)

    changed = None
    while changed is None:
        then = await _at_rest(live, path)
        done, changed = await asyncio.to_thread(work_out, *then)
        draft, saved = await _at_rest(live, path)
        # From here on nothing awaits, so no keystroke can come between this look and proposing.
        if draft is not then[0] or saved != then[1]:
            changed = _rebased(done, draft, path, saved)
    if done.before is None and done.after is not None:
        _require_room(bench, path)
    _propose(bench, changed)
    if form != Form() or path in live.forms:
        live.forms[path] = form
    return done


async def change_files(
    bench: Workbench, texts: Mapping[str, tuple[str, str]]
) -> dict[str, Rewritten]:
    """Change each file from its first text to its second: all of the files, or none."""
    live = bench.task.live
    forms = {path: await _form(bench, path) for path in texts}
    done = {path: Rewritten(*map(split_lines, pair)) for path, pair in texts.items()}

    def work_out(draft: Draft, saved: Texts) -> Draft:
        for path, (before, after) in done.items():
            if draft.texts.get(path, saved[path]) != before:
                raise AssayError(_USER_WAS_TYPING)
            require_storable(path, texts[path][0], after or (), forms[path].encoding)
            draft = draft.write(path, saved[path], after)
        return draft

    await live.quiet()
    saved, draft = await live.workspace.read_all(texts), live.draft
    changed = await asyncio.to_thread(work_out, draft, saved)
    now = await live.workspace.read_all(texts)
    # From here on nothing awaits.
    if (
        now != saved
        or live.draft is not draft
        or any(map(live.in_flight, map(draft.source, texts)))
    ):
        raise AssayError(_USER_WAS_TYPING)
    _propose(bench, changed)
    live.forms |= {p: form for p, form in forms.items() if form != Form() or p in live.forms}
    return done


async def _at_rest(live: LiveDraft, path: str) -> tuple[Draft, Lines | None]:
    """The draft and the file's live text, with no accept in flight for it."""
    while True:
        await live.quiet(live.draft.source(path))
        saved = (await live.workspace.read_all([path]))[path]
        if not live.in_flight(live.draft.source(path)):
            return live.draft, saved


def _rebased(done: Rewritten, draft: Draft, path: str, saved: Lines | None) -> Draft | None:
    """Rebase a change onto what the user typed meanwhile. Returns None if the two overlap.

    Starting again after every keystroke would never end in a large file.
    """
    now = draft.texts.get(path, saved)
    if now == done.before:
        return draft.write(path, saved, done.after)
    alone = Draft().write(path, done.before, done.after)
    if not alone.hunks:
        return draft
    moved, fates = alone.follow(path, {path: now})
    return None if fates.stale or fates.accepted else draft.write(path, saved, moved.texts[path])


def _propose(bench: Workbench, draft: Draft) -> None:
    task = bench.task
    if draft is task.draft:
        return
    changed = draft.since(task.draft)
    earlier = {hunk.id for hunk in task.draft.of(changed.files).hunks}
    fresh = [hunk for hunk in changed.hunks if hunk.id not in earlier]
    if sum(len(file.hunks) for file in draft.files.values()) > MAX_HUNKS:
        raise AssayError(prompts.TOO_LARGE.format(path="The draft", limit=f"{MAX_HUNKS:,} hunks"))
    for hunk in fresh if task.review.rejections else ():
        proposal = Rejection.of(hunk, draft)
        for rejection in task.review.rejections:
            if rejection.covers(proposal):
                reason = prompts.because(rejection.feedback)
                raise AssayError(prompts.ALREADY_REJECTED.format(path=hunk.path, reason=reason))
    task.live.draft = draft
    task.draft_changed()
    for hunk in fresh:
        task.emit(EventKind.HUNK, hunk.title, hunk)
    task.emit(EventKind.CHANGED)


async def _form(bench: Workbench, path: str, if_new: Encoding | None = None) -> Form:
    """The file's encoding and mode without its hunks. Raises UnreadableError."""
    live, root = bench.task.live, bench.task.live.workspace.root
    source = live.draft.source(path)
    earlier = live.forms.get(source, Form())
    on_disk = await asyncio.to_thread(form_of, root / source, source, earlier)
    is_open = on_disk and live.workspace.buffer(source) is not None
    # What an editor shows of a binary file could not restore it.
    if is_open and is_binary(await asyncio.to_thread(load_saved, root, source)):
        raise AssayError(prompts.OPEN_BINARY.format(path=source))
    return on_disk or Form(if_new or earlier.encoding, earlier.mode)


def _mode_change(form: Form, executable: bool) -> bool | None:
    """The executable bit to set, or None if it is unchanged or this is Windows, which has none."""
    return None if executable == form.executable or os.name == "nt" else executable


def _require_room(bench: Workbench, path: str) -> None:
    """A file and a folder cannot share a name, whichever hunks the user goes on to accept."""
    root, texts = bench.task.live.workspace.root, bench.task.draft.texts
    folders = [path[:index] for index, char in enumerate(path) if char == "/"]
    above = (folder for folder in folders if folder in texts or _is_no_folder(root / folder))
    below = (other for other in texts if other.startswith(f"{path}/"))
    if other := next(above, None) or next(below, None):
        raise AssayError(prompts.NOT_A_FOLDER.format(path=path, other=other))


def _is_no_folder(path: Path) -> bool:
    return os.path.lexists(path) and not path.is_dir()
