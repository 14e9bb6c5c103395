"""Putting a built-in agent's tools together, behind its gate."""

from pathlib import Path

from tmuxteam.base.terms import Mode
from tmuxteam.config.context import Context, mcp_servers
from tmuxteam.permissions.policy import Access, Level
from tmuxteam.team.actor import Actor
from tmuxteam.tools.base import Workspace
from tmuxteam.tools.gate import Gate, permissions_of
from tmuxteam.tools.guidance import Skill
from tmuxteam.tools.registry import GUIDANCE_TOOLS, PROJECT_TOOLS, Toolbox, team_tools


def equip(actor: Actor, context: Context) -> Gate:
    permissions = permissions_of(actor)
    workspace = Workspace(actor, permissions)
    if permissions.offers("Skill"):
        workspace.skills = context.skills()
    tools = [tool for tool in PROJECT_TOOLS if permissions.offers(tool.__name__)]
    tools += [tool for tool in GUIDANCE_TOOLS if tool is not Skill or workspace.skills]
    toolbox = Toolbox(tools + team_tools(actor.name, actor.as_member().worktree is not None))
    if actor.team.config.trusted:
        context.warnings += _connect_servers(toolbox, workspace)
    return Gate(toolbox, workspace)


def _connect_servers(toolbox: Toolbox, workspace: Workspace) -> list[str]:
    """Start the project's MCP servers and add their tools. Returns what went wrong."""
    team = workspace.actor.team
    permissions = workspace.permissions
    servers = {
        name: server
        for name, server in mcp_servers(Path(team.config.project)).items()
        if permissions.judge(Access(f"mcp__{name}", "nothing"), Mode.DEFAULT).level != Level.DENY
    }
    if not servers:
        return []
    from tmuxteam.tools.remote import Servers  # the MCP library would triple the memory of every member

    running = Servers(servers, str(workspace.cwd), team.file_of(workspace.actor.name, "mcp.log").open("a"))
    for described in running.definitions:
        if permissions.offers(described["name"]):
            toolbox.add_remote(described, running.prepare)
    return running.problems
