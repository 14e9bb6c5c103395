"""Claude Code's command line, and what it cannot do for us."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from functools import cache
from typing import Any

from tmuxteam.agent import prompts
from tmuxteam.base.errors import TeamError
from tmuxteam.base.files import save
from tmuxteam.base.runs import Run
from tmuxteam.base.specs import Role, TeamConfig
from tmuxteam.base.terms import Mode
from tmuxteam.config.rules import Rule
from tmuxteam.runtimes.claude.delivery import Delivery
from tmuxteam.runtimes.claude.session import transcript_of
from tmuxteam.runtimes.programs import PYTHON
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team

OLDEST = (2, 1, 224)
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
Your team tools are SendMessage, TaskCreate, TaskUpdate, TaskGet, TaskList and, for the lead, Agent, each named \
mcp__{SERVER}__NAME. Mail and tasks reach you as notifications that start with "Team mail", and acting on them is your \
job. What the user sends from outside your pane arrives that way too."""


@cache
def _version(program: str) -> str:
    try:
        done = subprocess.run(
            [program, "--version"], capture_output=True, text=True, timeout=30, stdin=subprocess.DEVNULL
        )
    except subprocess.TimeoutExpired:
        raise TeamError(f"`{program} --version` gave no answer in 30 s.") from None
    if done.returncode or not (found := re.search(r"\d+\.\d+\.\d+", done.stdout)):
        raise TeamError(f"`{program} --version` failed: {(done.stderr or done.stdout).strip() or 'it printed nothing'}")
    return found[0]


def check_claude(env: Mapping[str, str]) -> str:
    """Returns its version."""
    if not (program := shutil.which("claude", path=env.get("PATH"))):
        raise TeamError("Claude Code (`claude`) is not on your PATH. Install it, or use --runtime api.")
    if tuple(map(int, (version := _version(program)).split("."))) < OLDEST:
        oldest = ".".join(map(str, OLDEST))
        raise TeamError(f"Claude Code {version} is too old: tmuxteam needs {oldest}. Run `claude update`.")
    return version


def check_options(launch: TeamConfig, role: Role, env: Mapping[str, str]) -> list[str]:
    """Refuses what cannot be kept, and returns what the user should know."""
    check_claude(env)
    if launch.budget or launch.max_tokens:
        raise TeamError("Claude Code makes its own model calls, so --budget and --max-tokens cannot hold for it.")
    if limited := [rule for rule in role.tools or [] if Rule.parse(rule).spec]:
        raise TeamError(
            f"Claude Code cannot be limited to {limited[0]}, as the role {role.name} asks. Use --runtime api."
        )
    notes = ["Claude Code reads settings and asks for trust and permissions itself, in its own pane."]
    notes += ["Under --wait, a question in a Claude Code pane still waits for you."] if launch.unattended else []
    notes += [f"Claude Code does not apply maxTurns of the role {role.name}."] if role.max_turns else []
    return notes


def command(team: Team, run: Run, member: Member) -> list[str]:
    role = team.role(member.name)
    settings, servers, system = (team.file_of(member.name, kind) for kind in ("settings.json", "mcp.json", "system.md"))
    save(settings, _settings(team, run, member))
    server = {"command": PYTHON[0], "args": [*PYTHON[1:], "tmuxteam", "mcp"], "alwaysLoad": True}
    save(servers, {"mcpServers": {SERVER: server}})
    system.write_text("\n\n".join([prompts.duties(member.name), TOOLS_NOTE, prompts.situation(team, member, role)]))
    resumed = transcript_of(member.session_id)
    mode = member.acting_mode
    argv = ["claude", "--name", member.name, "--resume" if resumed else "--session-id", member.session_id]
    argv += ["--permission-mode", "manual" if mode == Mode.DEFAULT else mode.value]
    argv += ["--settings", str(settings), "--mcp-config", str(servers), "--append-system-prompt-file", str(system)]
    argv += ["--disallowedTools", *REPLACED, *(rule for rule in role.disallowed_tools if not _hits_ours(rule))]
    argv += ["--allow-dangerously-skip-permissions"] if member.mode == Mode.BYPASS else []
    argv += ["--model", member.model] if member.model else []
    argv += ["--effort", role.effort] if role.effort else []
    if role.tools is not None:
        planning = ["ExitPlanMode"] if mode == Mode.PLAN else []
        argv += ["--tools", ",".join([*(tool for tool in role.tools if not tool.startswith("mcp__")), *planning])]
    if not resumed and (first := Delivery(team, member).next_batch()):
        # A session that a wake starts is not told about its folder and platform, so the first mail is the prompt.
        argv += ["--", f"{prompts.introduction(team, member)}\n\n{first.text}"]
    return argv


def _hits_ours(rule: str) -> bool:
    return rule.startswith(f"mcp__{SERVER}") or rule in ("*", "mcp__*")


def _settings(team: Team, run: Run, member: Member) -> dict[str, Any]:
    def hook(purpose: str, **options: Any) -> dict[str, Any]:
        words = [sys.executable, "-I", "-S", os.path.join(os.path.dirname(__file__), "relay.py")]
        line = shlex.join([*words, str(run.address), member.name, purpose])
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
    guarded = ["^(ExitPlanMode|Bash|Edit|Write|NotebookEdit)$"] if member.plan_mode_required else []
    guarded += [f"^mcp__(?!{SERVER}__)"] if team.role(member.name).tools is not None else []  # --tools leaves these
    hooks["PreToolUse"] = [{"matcher": matcher, "hooks": [tell]} for matcher in guarded]
    given = team.config.given
    for own in given.hooks:
        if own.event.endswith("ToolUse"):
            entry = {"type": "command", "command": own.command, "timeout": own.timeout}
            hooks.setdefault(own.event, []).append({"matcher": own.matcher, "hooks": [entry]})
    long_mail = f"Read(/{team.file_of(member.name, 'long-mail')}/**)"
    rules = {"allow": [f"mcp__{SERVER}", long_mail, *given.allow], "ask": given.ask, "deny": given.deny}
    return {"hooks": hooks, "permissions": rules, "env": VARIABLES, "disableAllHooks": False}
