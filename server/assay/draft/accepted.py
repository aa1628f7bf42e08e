"""Moving between a draft on top of accepted hunks and the whole change that they make together."""

from assay.draft.draft import Draft, FileDraft, net_mode


def whole_change(draft: Draft, undo: Draft) -> Draft:
    """`draft` with the accepted changes as hunks again, on the text that they replaced."""
    for path, original in undo.texts.items():
        file = draft.files.get(path)
        if draft.source(path) == path:
            now = file.text if file else undo.files[path].live
            draft = draft.cleared(path).write(path, original, now)
            draft = draft.chmod(path, original, net_mode(file, undo.files[path]))
        if file and file.destination:
            draft = draft.move(path, file.destination, {path: original, file.destination: None})
    return draft


def on_accepted(whole: Draft, undo: Draft) -> Draft:
    """The hunks that lead from the user's files to the text of `whole`.

    What was accepted and is not part of `whole` is proposed in reverse.
    """
    draft = whole
    moves = {path: to for path, file in whole.files.items() if (to := file.destination)}
    # A move stays one hunk unless it has been accepted, in whole or in part.
    split = {
        p
        for p, to in moves.items()
        if to in undo.files or (p in undo.files and undo.files[p].live is None)
    }
    for path in sorted(undo.files.keys() | split | {moves[each] for each in split}):
        file, reverse = whole.files.get(path), undo.files.get(path)
        live = (reverse or file or FileDraft(None)).live
        to = None if path in split else moves.get(path)
        text = whole.texts.get(to or path, undo.texts.get(path))
        draft = draft.cleared(path).write(path, live, text)
        if file and file.live is not None:
            draft = draft.chmod(path, live, _pending_mode(file, reverse))
        elif file and live is None:
            draft = draft.chmod(path, live, file.executable)
        elif reverse:
            draft = draft.chmod(path, live, reverse.executable)
        if to:
            draft = draft.move(path, to, {path: live, to: None})
    return draft


def _pending_mode(wanted: FileDraft, reverse: FileDraft | None) -> bool | None:
    if reverse is None or reverse.executable is None:
        return wanted.executable
    return reverse.executable if wanted.executable is None else None
