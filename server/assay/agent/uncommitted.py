"""Keeping the user's uncommitted work out of the hunks that a command leaves.

A model runs `git checkout`, `git stash` or `git clean` to drop its own edits, and they drop the
user's as well. What counts here is what became of each file, whatever the command was.
"""

import asyncio
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from assay.agent.workbench import Workbench
from assay.core.errors import AssayError
from assay.draft.draft import Draft
from assay.draft.lines import Lines, unified
from assay.draft.lost_work import Written, loses_work
from assay.vcs.tree import stored_versions
from assay.workspace.content import load
from assay.workspace.snapshot import Content
from assay.workspace.two_trees import UNREAD, on_disk
from assay.workspace.view import View

Files = Mapping[str, Content | None]

_MAX_NAMED = 30
_KEPT = "A command would have discarded your uncommitted work in {files}. That work was kept."
_KEPT_FOR_MODEL = (
    "The command would have discarded the user's uncommitted work in {files}. That work was kept: "
    "where the command reset a file, the file is as the user has it, not as git has it. If the "
    "task needs that work changed or removed, use the edit tools."
)
_AT_RISK = (
    "A command's changes may discard your uncommitted work in {files}. "
    "Look at those hunks before you accept them."
)
_AT_RISK_FOR_MODEL = (
    "The command may have discarded some of the user's uncommitted work in {files}, and the user "
    "has been warned. Put it back, unless the task needs it gone."
)


class _Classified(NamedTuple):
    changes: Files
    kept: Sequence[str]
    at_risk: Sequence[str]


async def keep_uncommitted(
    bench: Workbench, view: View, changed: Files, *, is_fix: bool
) -> tuple[Files, list[str]]:
    """What to propose of the files that a command `changed` in `view`, and notes for the model.

    A file that was deleted, or reset to a version in git, becomes the user's text again. Any other
    loss may be an honest edit, as may all that a check's own `fix` does, and gets a warning.
    """
    if not changed:
        return changed, []
    try:
        found = await asyncio.to_thread(_classify, view, bench.task.draft, changed, is_fix)
    except (AssayError, OSError):
        # If git cannot be read, any of the files may have lost work.
        found = _Classified(changed, (), sorted(changed))
    notes = []
    for paths, for_user, for_model in (
        (found.kept, _KEPT, _KEPT_FOR_MODEL),
        (found.at_risk, _AT_RISK, _AT_RISK_FOR_MODEL),
    ):
        if paths:
            more = f" and {len(paths) - _MAX_NAMED} more" if paths[_MAX_NAMED:] else ""
            files = ", ".join(paths[:_MAX_NAMED]) + more
            bench.task.warn(for_user.format(files=files))
            notes.append(for_model.format(files=files))
    return found.changes, notes


def _classify(view: View, draft: Draft, changed: Files, is_fix: bool) -> _Classified:
    root, unsaved = view.root, view.live().changes
    # The user's work in a file that the draft has moved is under the old name.
    sources = {path: draft.source(path) for path in changed}
    sources |= {path: path for path, source in sources.items() if source in changed}
    stored = stored_versions(root, set(sources.values()))
    texts = {path: (unified(view.lines(path) or ()), _text(changed[path])) for path in changed}
    written = Written(texts.values())
    changes, kept, at_risk = dict(changed), [], []
    for path, source in sorted(sources.items()):
        saved, made = on_disk(root, source), changed[path]
        users = unsaved.get(source, saved)
        # Outside a repository, only what has not been saved is known to exist nowhere else.
        bases = stored.get(source, [saved])
        if users is UNREAD or _same(users, bases[0]) or _same(users, made):
            continue
        may_be_reset = source in stored and not is_fix
        is_reset = may_be_reset and _is_reset(users, texts[path][0], made, bases)
        is_lost = is_reset or any(
            loses_work(_text(base), _text(users), *texts[path], written) for base in bases
        )
        if made is None and users is not None and not any(map(str.strip, _text(users))):
            # An empty file has no lines to lose, and may matter all the same.
            is_lost = bases[0] is None and not any(_same(users, new) for new in changed.values())
        if not is_lost:
            continue
        if is_fix or not (is_reset or made is None):
            at_risk.append(path)
            continue
        kept.append(path)
        if is_reset and source == path:
            changes[path] = users
        else:
            del changes[path]
    return _Classified(changes, kept, at_risk)


def _is_reset(
    users: Content | None, before: Lines, made: Content | None, bases: Sequence[Content | None]
) -> bool:
    """Whether the command has put one of git's versions in the place of the user's."""
    if made is None:
        return False
    if users is not None and _text(users) == _text(made):
        return any(_same(made, base) for base in bases)
    is_rewritten = users is None or before != _text(made)
    return is_rewritten and any(base and _text(base) == _text(made) for base in bases)


def _text(content: Content | None) -> Lines:
    return unified(load(content.data)[0]) if content else ()


def _same(one: Content | None, other: Content | None) -> bool:
    if one is None or other is None:
        return one is other
    return one.executable == other.executable and _text(one) == _text(other)
