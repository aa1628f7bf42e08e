"""Model-written turns, played by a model function."""

from tests.support.calc import plan
from tests.support.endpoint import call

DOUBLE = "twice.py::twice(3) == 6"


def writes(path, content):
    return [plan("Write it"), call("write_file", path=path, content=content), finish()]


def finish():
    return call("finish", summary="Done.")


def twice(expression):
    return writes("twice.py", f"def twice(n):\n    return {expression}\n")


class Scripted:
    """A model function that plays turns, and keeps the conversations that it was given."""

    def __init__(self, *turns):
        self.turns, self.seen = list(turns), []

    def __call__(self, messages, tools):
        self.seen.append(messages)
        return [
            part if isinstance(part, str) else {"name": part.name, "arguments": part.arguments}
            for part in self.turns.pop(0)
        ]

    def told(self, turn):
        """What the model was told between the turn before `turn` and that one."""
        earlier = len(self.seen[turn - 1]) if turn else 0
        fresh = self.seen[turn][earlier:]
        return "\n".join(each["content"] for each in fresh if each["role"] != "assistant")
