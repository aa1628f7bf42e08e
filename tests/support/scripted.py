"""Model-written turns as a model function, for stories that need no process and no endpoint."""

from tests.support.endpoint.server import UNCOVERED


class Scripted:
    """Each turn is a list of calls, or a reply in words. Told of uncovered lines, it finishes."""

    def __init__(self, *turns):
        self.turns, self.requests, self.tools = list(turns), [], []

    def __call__(self, messages, tools):
        if UNCOVERED in str(messages[-1]["content"]):
            return [{"name": "finish", "arguments": {"summary": ""}}]
        self.requests.append(messages)
        self.tools = [tool["function"]["name"] for tool in tools]
        turn = self.turns.pop(0)
        if isinstance(turn, str):
            return turn
        return [{"name": each.name, "arguments": each.arguments} for each in turn]

    def last(self, request):
        return self.requests[request][-1]["content"]

    def results(self, request):
        """Each tool result that a request brought."""
        known = len(self.requests[request - 1])
        return [m["content"] for m in self.requests[request][known:] if m["role"] == "tool"]
