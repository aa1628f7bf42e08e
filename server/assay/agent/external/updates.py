"""Turning an external agent's ACP updates into a task's events and usage."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from assay.agent.workbench import Workbench
from assay.core.text import one_line
from assay.models.conversation import Usage
from assay.system.background import BackgroundTasks
from assay.task.events import EventKind, TaskEvent, ToolStatus, ToolUse

Json = Mapping[str, Any]

_WORDS = {"agent_message_chunk": EventKind.TEXT, "agent_thought_chunk": EventKind.THINKING}
_ERRORS = {"completed": "", "failed": "It is switched off, or it failed."}
_ASSAYS = re.compile(r"(?:mcp\W*_*)?assay(?:__|[_.]|: )(\w+)|(\w+) \(assay MCP Server\)")
"""ACP has no field for a tool's server, so each agent spells it into the name.

A shell tool's title is its command, so no spelling here may be a path.
"""


class Updates:
    """Handles the agent's notifications and permission requests."""

    def __init__(
        self, bench: Workbench, calls: BackgroundTasks, check_limits: Callable[[], object]
    ) -> None:
        self.said = ""
        """The agent's words since its last call."""
        self.has_begun = self.refused = False
        self.paid: float | None = None
        """What the session has cost so far."""
        self._task, self._redact, self._calls = bench.task, bench.secrets.redact, calls
        self._uses: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self._shown: set[str] = set()
        self._check_limits = check_limits

    @property
    def busy(self) -> bool:
        """Whether the agent waits for Assay, and so has a reason to be silent."""
        return bool(self._calls.running)

    def hear(self, update: Json) -> None:
        match update:
            case {"sessionUpdate": str(kind), "content": {"text": str(text)}} if kind in _WORDS:
                self.has_begun = True
                task, is_text = self._task, _WORDS[kind] is EventKind.TEXT
                words = TaskEvent(_WORDS[kind], task.id, self._redact(text))
                task.transcript.add(replace(words, continues=is_text and bool(self.said)))
                self.said += text if is_text else ""
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                status = str(update.get("status"))
                if not self._is_assays(update) and status in _ERRORS:
                    self._show(update, _ERRORS[status])
            case {"cost": {"amount": float(total) | int(total), "currency": "USD"}}:
                # A total that has fallen was begun anew.
                task, paid, self.paid = self._task, self.paid or 0, total
                cost = total - paid if total >= paid else total
                task.spent.cost = (task.spent.cost or 0) + cost
                task.limits.left = task.limits.left.after_reply(0, cost)

    def permits(self, call: Json) -> bool:
        if not (permitted := self._is_assays(call)):
            self.refused = True
            self._show(call, "The agent may use only Assay's tools, which work on the draft.")
        return permitted

    def count(self, answer: Json) -> None:
        """Add the usage that the agent reported at the end of a turn."""
        task, told = self._task, answer.get("usage") or {}
        keys = ("inputTokens", "outputTokens", "cachedReadTokens", "cachedWriteTokens")
        new, out, read, written = (n if isinstance(n := told.get(k), int) else 0 for k in keys)
        usage = Usage(new + read + written, out, read, written)
        task.spent.usage += usage
        task.limits.left = task.limits.left.after_step().after_reply(usage.total, None)
        if task.limits.left.tokens is not None and not usage.total:
            task.warn("The agent reports no tokens, so `max_tokens` does not limit it.")
        if task.limits.left.cost is not None and self.paid is None:
            task.warn("The agent reports no cost, so `max_cost` does not limit it.")

    def _is_assays(self, call: Json) -> bool:
        """Whether a call is to one of Assay's tools.

        Its name may have come in an earlier message.
        """
        use = self._uses[str(call.get("toolCallId"))]
        use |= {key: str(call[key]) for key in ("name", "title") if call.get(key)}
        named = (_ASSAYS.fullmatch(name) for name in use.values())
        return any(found and (found[1] or found[2]) in self._task.work.tools for found in named)

    def _show(self, call: Json, error: str) -> None:
        if (key := str(call.get("toolCallId"))) not in self._shown:
            self._shown.add(key)
            title = one_line(self._redact(self._uses[key].get("title", "unnamed")), 100)
            task, use = self._task, ToolUse(key, "own_tool")
            task.emit(EventKind.TOOL, f"The agent's own tool: {title}", use)
            status = ToolStatus.REFUSED if error else ToolStatus.OK
            task.emit(EventKind.RESULT, error, replace(use, error=bool(error), status=status))
            task.doing(f"{'Refused' if error else 'Ran'} the agent's own tool: {title}")
            task.limits.left = task.limits.left.after_step()
            self._check_limits()
