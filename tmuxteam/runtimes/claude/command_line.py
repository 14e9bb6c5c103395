"""Claude Code's command line, and the files that it names."""

import shlex
from pathlib import Path
from typing import Any

from tmuxteam.agent import prompts
from tmuxteam.base.files import save
from tmuxteam.base.runs import Run
from tmuxteam.base.specs import Role
from tmuxteam.base.startup import BARE_PYTHON, PYTHON
from tmuxteam.base.terms import Mode
from tmuxteam.runtimes.claude.delivery import first_batch
from tmuxteam.runtimes.claude.session import transcript_of
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team

SERVER = "team"
# Its own team and task tools would go round our rules, and Agent would start a nested team.
REPLACED = ("Agent", "SendMessage", "TaskCreate", "TaskUpdate", "TaskGet", "TaskList", "TodoWrite")
VARIABLES = {
    "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "0",
    "CLAUDE_CODE_DISABLE_TERMINAL_TITLE": "1",
    "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "0",  # or it would ignore the ninth wake in a row
}
FOREVER = 2_000_000  # seconds; a hook that times out is killed in silence
TOOLS_NOTE = f"""\
Your team tools are SendMessage, TaskCreate, TaskUpdate, TaskGet, TaskList, in a worktree Sync, and for the lead \
Agent, Diff and Merge, each named mcp__{SERVER}__NAME. Mail and tasks reach you as notifications that start with \
"Team mail", and acting on them is your job. What the user sends from outside your pane arrives that way too."""


def command(team: Team, run: Run, member: Member) -> list[str]:
    role = team.role(member.name)
    resumed = transcript_of(member.session_id)
    argv = ["claude", "--name", member.name, "--resume" if resumed else "--session-id", member.session_id]
    argv += _file_flags(team, run, member, role) + _permission_flags(member, role)
    if member.model:
        argv += ["--model", member.model]
    effort = member.effort or role.effort
    if effort:
        argv += ["--effort", effort]
    # A session that a wake starts is not told about its folder and platform, so the first mail is the prompt.
    first = None if resumed else first_batch(team, member)
    if first:
        argv += ["--", f"{prompts.introduction(team, member)}\n\n{first.text}"]
    return argv


def _file_flags(team: Team, run: Run, member: Member, role: Role) -> list[str]:
    """Write the files that Claude Code is started with, and return the flags that name them."""
    settings = team.file_of(member.name, "settings.json")
    save(settings, _settings(team, run, member))
    servers = team.file_of(member.name, "mcp.json")
    server = {"command": PYTHON[0], "args": [*PYTHON[1:], "tmuxteam", "mcp"], "alwaysLoad": True}
    save(servers, {"mcpServers": {SERVER: server}})
    system = team.file_of(member.name, "system.md")
    system.write_text("\n\n".join([prompts.duties(member.name), TOOLS_NOTE, prompts.situation(team, member, role)]))
    return ["--settings", str(settings), "--mcp-config", str(servers), "--append-system-prompt-file", str(system)]


def _permission_flags(member: Member, role: Role) -> list[str]:
    mode = member.acting_mode
    flags = ["--permission-mode", "manual" if mode == Mode.DEFAULT else mode.value]
    flags += ["--disallowedTools", *REPLACED, *(rule for rule in role.disallowed_tools if not _hits_ours(rule))]
    if member.mode == Mode.BYPASS:
        flags.append("--allow-dangerously-skip-permissions")
    if role.tools is not None:
        tools = [tool for tool in role.tools if not tool.startswith("mcp__")]
        if mode == Mode.PLAN:
            tools.append("ExitPlanMode")
        flags += ["--tools", ",".join(tools)]
    return flags


def _hits_ours(rule: str) -> bool:
    return rule.startswith(f"mcp__{SERVER}") or rule in ("*", "mcp__*")


def _settings(team: Team, run: Run, member: Member) -> dict[str, Any]:
    def hook(purpose: str, **options: Any) -> dict[str, Any]:
        relay = Path(__file__).with_name("relay.py")
        line = shlex.join([*BARE_PYTHON, str(relay), str(run.address), member.name, purpose])
        return {"type": "command", "command": f"exec {line}", "timeout": FOREVER, **options}

    def waiter(purpose: str = "wait") -> dict[str, Any]:
        return hook(purpose, asyncRewake=True, rewakeMessage="Team mail:", rewakeSummary="Team mail")

    tell = hook("tell")
    hooks: dict[str, list[dict[str, Any]]] = {
        "SessionStart": [{"hooks": [tell, waiter(), waiter("spare")]}],
        "UserPromptSubmit": [{"hooks": [waiter()]}],
        "Stop": [{"hooks": [tell, waiter("spare")]}],
        **{event: [{"hooks": [tell]}] for event in ("StopFailure", "PermissionRequest", "PostToolBatch")},
    }
    guarded = []
    if member.plan_mode_required:
        guarded.append("^(ExitPlanMode|Bash|Edit|Write|NotebookEdit)$")
    if team.role(member.name).tools is not None:
        guarded.append(f"^mcp__(?!{SERVER}__)")  # --tools leaves these
    hooks["PreToolUse"] = [{"matcher": matcher, "hooks": [hook("guard")]} for matcher in guarded]
    given = team.config.given
    for own in given.hooks:
        if own.event.endswith("ToolUse"):
            entry = {"type": "command", "command": own.command, "timeout": own.timeout}
            # A team file's hooks have no matcher. Our own gate runs them for the team's tools.
            hooks.setdefault(own.event, []).append({"matcher": f"^(?!mcp__{SERVER}__)", "hooks": [entry]})
    long_mail = f"Read(/{team.file_of(member.name, 'long-mail')}/**)"
    ask = list(given.ask)
    if member.worktree:
        ask += [f"Edit(/{member.worktree.path}/{path})" for path in member.worktree.guarded]
    rules = {"allow": [f"mcp__{SERVER}", long_mail, *given.allow], "ask": ask, "deny": given.deny}
    return {"hooks": hooks, "permissions": rules, "env": VARIABLES, "disableAllHooks": False}
