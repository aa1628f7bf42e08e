"""Choosing what works on a task: Assay's own loop, or an external agent."""

import asyncio
from contextlib import AsyncExitStack, suppress
from importlib import import_module
from typing import TYPE_CHECKING

from assay.agent.loop import Loop
from assay.agent.workbench import Workbench
from assay.context.repomap import RepoMap
from assay.engine.running.model_choice import ModelInUse

if TYPE_CHECKING:
    from assay.agent.external.agent import ExternalAgent
    from assay.agent.external.disk import Saves


async def driver(
    bench: Workbench, model: ModelInUse, repo_map: RepoMap, saves: "Saves", stack: AsyncExitStack
) -> "Loop | ExternalAgent":
    """Make the loop or the external agent. `stack` closes its connections."""
    if bench.settings.mcp_servers:
        await _connect_mcp_servers(bench, stack)
    if bench.settings.agent:
        await asyncio.to_thread(warm_agent)
        from assay.agent.external.agent import ExternalAgent

        return ExternalAgent(bench, repo_map, saves)
    stack.push_async_callback(model.close)
    return Loop(bench, await model.current(), repo_map, model.current)


def warm_agent() -> None:
    """Import the ACP SDK ahead of time. It blocks. A missing SDK is reported by the task."""
    with suppress(ImportError):
        import_module("assay.agent.external.agent")


async def _connect_mcp_servers(bench: Workbench, stack: AsyncExitStack) -> None:
    try:
        await asyncio.to_thread(import_module, "assay.agent.external.mcp_servers")
    except ImportError:
        bench.task.warn(
            "`mcp_servers` is ignored, because the MCP library is missing. In a clone of Assay, "
            "install it with its extra: uv tool install '.[mcp]'"
        )
        return
    from assay.agent.external.mcp_servers import connected

    # A server's complaint may quote a secret.
    await bench.files(recent_will_do=True)
    await stack.enter_async_context(connected(bench))
