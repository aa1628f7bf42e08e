"""Puts together the fields of a streamed reply that Assay does not read, to send them back.

Servers keep their reasoning and its signatures in such fields, each under names of its own.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from assay.models.shapes import Json

_IDENTITY = ("type", "index", "id")
_SEALS = ("signature", "data")


def opaque_fields(fragments: Iterable[Mapping[str, Any]], known: Container[str] = ()) -> Json:
    pieces: dict[str, list[Any]] = {}
    for fragment in fragments:
        for key, piece in fragment.items():
            if key not in known and piece is not None:
                pieces.setdefault(key, []).append(piece)
    return {key: whole for key, each in pieces.items() if (whole := _whole(each)) != []}


def _whole(pieces: Sequence[Any]) -> Any:
    if all(isinstance(piece, str) for piece in pieces):
        # A label comes again with every fragment, while text goes on.
        return max(pieces) if len(set(pieces) - {""}) == 1 else "".join(pieces)
    if all(isinstance(piece, dict) for piece in pieces):
        return opaque_fields(pieces)
    if not all(isinstance(piece, list) for piece in pieces):
        return pieces[-1]
    runs: list[list[Any]] = []
    for piece in pieces:
        for position, entry in enumerate(piece):
            if runs and position == 0 and _continues(runs[-1][-1], entry):
                runs[-1].append(entry)
            else:
                runs.append([entry])
    return [run[0] if len(run) == 1 else _whole(run) for run in runs]


def _continues(before: Any, entry: Any) -> bool:
    """A list's entry goes on in the next fragment, until it is signed or encrypted."""
    return (
        isinstance(before, dict)
        and isinstance(entry, dict)
        and not any(map(before.get, _SEALS))
        and any(key in entry for key in _IDENTITY)
        and all(
            len({str(e[k]) for e in (before, entry) if e.get(k) is not None}) < 2 for k in _IDENTITY
        )
    )
