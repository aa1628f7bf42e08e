"""Every tool, in the order in which a model is offered them."""

from collections.abc import Iterable

from assay.agent.tool import Effect, Tool
from assay.agent.tools import (
    command,
    edit,
    end,
    fetch,
    install,
    plan,
    question,
    read,
    rename,
    run_checks,
    search,
    skill,
    symbol,
)
from assay.agent.workbench import Workbench
from assay.models.conversation import ToolSpec

TOOLS = {
    tool.name: tool
    for tool in (
        read.read_file,
        search.list_files,
        search.search,
        symbol.find_symbol,
        skill.use_skill,
        fetch.fetch_url,
        plan.set_plan,
        edit.edit_file,
        edit.write_file,
        edit.delete_file,
        edit.move_file,
        edit.set_executable,
        rename.rename_symbol,
        run_checks.run_checks,
        command.run_command,
        install.install_dependencies,
        question.ask_user,
        end.finish,
        end.give_up,
    )
}


def tools_of(bench: Workbench | None) -> dict[str, Tool]:
    if bench and bench.role:
        return dict(bench.role.tools)
    return TOOLS | bench.mcp_tools if bench else TOOLS


def offers(names: Iterable[str] = TOOLS, bench: Workbench | None = None) -> tuple[ToolSpec, ...]:
    tools = tools_of(bench)
    return tuple(tools[name].offer for name in names if name in tools)


def only_looks(name: str) -> bool:
    return name in TOOLS and TOOLS[name].effect is Effect.LOOKS


def is_allowed(tool: Tool, bench: Workbench) -> bool:
    return not bench.task.description.ask or tool.effect in (Effect.LOOKS, Effect.TALKS)


async def usable_names(bench: Workbench) -> tuple[str, ...]:
    allowed = (tool for tool in tools_of(bench).values() if is_allowed(tool, bench))
    return tuple([tool.name for tool in allowed if await tool.usable(bench)])
