"""A leading `<think>` section in a model's text. Calls within it are only drafts."""

from assay.models.conversation import OnDelta, WordKind

_OPEN, _CLOSE = "<think>", "</think>"


def split_thinking(text: str) -> tuple[str, str]:
    """Split a text into its leading `<think>` section and the rest."""
    if not text.lstrip().startswith(_OPEN):
        return "", text
    thought, _, rest = text.lstrip().removeprefix(_OPEN).partition(_CLOSE)
    return thought.strip(), rest.strip()


class ThinkTags:
    """Passes on one reply's words as they arrive, with that section as thinking."""

    def __init__(self, on_delta: OnDelta) -> None:
        self._on_delta = on_delta
        self._kind: WordKind | None = None
        self._held = ""
        """Text that is held back because it may be the start of a tag."""

    def __call__(self, kind: WordKind, words: str) -> None:
        if kind == "thinking":
            self._say(kind, words)
            return
        text, self._held = self._held + words, ""
        if self._kind is None:
            if _OPEN.startswith(text.lstrip()):
                self._held = text
                return
            self._kind = "thinking" if text.lstrip().startswith(_OPEN) else "text"
            text = text.partition(_OPEN)[2] if self._kind == "thinking" else text
        if self._kind == "thinking":
            thought, closed, text = text.partition(_CLOSE)
            if closed:
                self._kind = "text"
            elif _CLOSE.startswith(tail := thought[max(thought.rfind("<"), 0) :]):
                thought, self._held = thought.removesuffix(tail), tail
            self._say("thinking", thought)
        self._say("text", text)

    def _say(self, kind: WordKind, words: str) -> None:
        if words:
            self._on_delta(kind, words)
