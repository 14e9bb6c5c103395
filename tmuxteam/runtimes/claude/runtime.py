"""The `claude` runtime: the user's own Claude Code, on their subscription."""

import re
import shutil
import subprocess
from functools import cache

from tmuxteam.base.errors import TeamError
from tmuxteam.base.runs import Run
from tmuxteam.base.specs import Role, TeamConfig
from tmuxteam.config.rules import Rule
from tmuxteam.model import catalog
from tmuxteam.runtimes.claude import command_line
from tmuxteam.runtimes.claude.bridge import ClaudeBridge
from tmuxteam.runtimes.interface import Env, Handle, ProcessSpec, Runtime, Services, Settling
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team

OLDEST = (2, 1, 224)


class ClaudeRuntime(Runtime):
    requirement = "claude"
    settling = Settling(seconds=1, processor_seconds=1)

    def available(self, env: Env) -> bool:
        return shutil.which("claude", path=env.get("PATH")) is not None

    def diagnose(self, env: Env) -> str:
        program = shutil.which("claude", path=env.get("PATH"))
        if not program:
            raise TeamError(
                "Claude Code (`claude`) is not on your PATH. The claude runtime needs it: "
                "npm install -g @anthropic-ai/claude-code."
            )
        version = _version(program)
        if tuple(map(int, version.split("."))) < OLDEST:
            oldest = ".".join(map(str, OLDEST))
            raise TeamError(f"Claude Code {version} is too old: tmuxteam needs {oldest}. Run `claude update`.")
        return version

    def model_id(self, name: str | None, env: Env) -> str | None:
        if not name or name in catalog.STANDS_FOR or name.endswith("[1m]"):
            return name  # Claude Code knows what it means on the user's plan
        return catalog.resolve_model(name, env)

    def check(self, member: Member, role: Role, config: TeamConfig, env: Env) -> list[str]:
        self.diagnose(env)
        for rule in role.tools or []:
            if Rule.parse(rule).spec:
                raise TeamError(
                    f"Claude Code cannot be limited to {rule}, as the role {role.name} asks. Use --runtime api."
                )
        notes = ["Claude Code reads settings and asks for trust and permissions itself, in its own pane."]
        if config.unattended:
            notes.append("Under --wait, a question in a Claude Code pane still waits for you.")
        if role.max_turns:
            notes.append(f"Claude Code does not apply maxTurns of the role {role.name}.")
        return notes

    def command(self, team: Team, run: Run, member: Member, env: Env) -> ProcessSpec:
        return ProcessSpec(command_line.command(team, run, member), {**env, **command_line.VARIABLES})

    def attach(self, member: Member, services: Services, env: Env) -> Handle:
        bridge = ClaudeBridge(member, services, catalog.provider(env))
        bridge.start()
        return bridge


@cache
def _version(program: str) -> str:
    try:
        done = subprocess.run(
            [program, "--version"], capture_output=True, text=True, timeout=30, stdin=subprocess.DEVNULL
        )
    except subprocess.TimeoutExpired:
        raise TeamError(f"`{program} --version` gave no answer in 30 s.") from None
    found = re.search(r"\d+\.\d+\.\d+", done.stdout)
    if done.returncode or not found:
        raise TeamError(f"`{program} --version` failed: {(done.stderr or done.stdout).strip() or 'it printed nothing'}")
    return found[0]


RUNTIME = ClaudeRuntime()
