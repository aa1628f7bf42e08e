"""Notes that carry what the model has learned into a new conversation, if it wrote none itself."""

import json
from collections.abc import Container, Iterator, Sequence

from assay.agent import prompts
from assay.agent.failures import cut
from assay.core.text import one_line
from assay.models.conversation import Message, Reply, ToolMessage

_WIDTHS = (2000, 600, 200, 80)
"""How many characters each piece may have. The first with which the notes fit is used."""
_CAN_BE_SEEN_AGAIN = ("read_file", "list_files", "set_plan")


def from_history(history: Sequence[Message], earlier: str, room: int, tools: Container[str]) -> str:
    """The `earlier` notes, then what the model said, what it tried and what came of it."""
    if not any(isinstance(message, Reply) for message in history):
        return earlier
    earlier = cut(earlier, room // 2)
    for width in _WIDTHS:
        if len(record := "\n".join(_lines(history, width, tools))) <= room - len(earlier):
            break
    return f"{earlier}\n{cut(record, room - len(earlier))}".strip()


def _lines(history: Sequence[Message], width: int, tools: Container[str]) -> Iterator[str]:
    results = {each.call_id: each for each in history if isinstance(each, ToolMessage)}
    replies = [each for each in history if isinstance(each, Reply)]
    for reply in replies:
        if said := (reply.text or reply.reasoning).strip():
            yield f"You {'said' if reply.text else 'thought'}: {cut(said, width * 3)}"
        for call in reply.calls:
            arguments = json.dumps(dict(call.arguments), ensure_ascii=False)
            name = call.name if call.name in tools else "a tool that you do not have"
            yield f"You called {name} {one_line(arguments, max(width // 2, 120))}"
            result = results.get(call.id)
            if result and (result.is_error or call.name not in _CAN_BE_SEEN_AGAIN):
                text = prompts.unwrapped(result.text).partition(prompts.LEFT.partition("{")[0])[0]
                # The model has not yet seen the results of its last turn.
                text = cut(text, width * 4 if reply is replies[-1] else width)
                yield f"{'Error' if result.is_error else 'Result'}: {text}"
