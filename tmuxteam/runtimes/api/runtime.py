"""The `api` runtime: tmuxteam's own agent, whose model calls the supervisor makes."""

import signal
from importlib import import_module

from tmuxteam.base import wire
from tmuxteam.base.errors import TeamError
from tmuxteam.base.processes import send_signal
from tmuxteam.base.runs import Run
from tmuxteam.base.specs import Role, TeamConfig
from tmuxteam.base.startup import PYTHON
from tmuxteam.base.terms import State
from tmuxteam.config.rules import Rule
from tmuxteam.model import catalog
from tmuxteam.model.prices import priced
from tmuxteam.runtimes.interface import Env, Handle, ProcessSpec, Runtime, Services
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team

# It holds the whole agent, so it is loaded only once the first panes are open and the first request is out.
HEAD_START = "tmuxteam.runtimes.api.head_start"
WEB_TOOLS = catalog.WEB_TOOLS["anthropic"]


class ApiHandle(Handle):
    def __init__(self, member: Member, services: Services) -> None:
        super().__init__(member)
        self._services = services
        services.model.expect(member.name, warm_up=lambda: import_module(HEAD_START))

    def head_start(self) -> None:
        broker = self._services.model.broker
        if broker:
            import_module(HEAD_START).give_head_start(self._services.team, self.member.name, broker.head_start)

    def serve(self, question: wire.Model | wire.Hooked, connection: wire.Connection) -> None:
        if not isinstance(question, wire.Model):
            super().serve(question, connection)
        model = self._services.model
        connection.send(wire.Answer(yes=model.has_head_start(question.name)))
        model.serve(question.name, connection.socket.dup())

    def interrupt(self) -> None:
        assert self.member.process
        # Until the agent runs, the signal would end its process.
        if self._services.team.roster().get(self.member.name).state != State.STARTING:
            send_signal(self.member.process, signal.SIGINT)


class ApiRuntime(Runtime):
    requirement = "credentials"

    def available(self, env: Env) -> bool:
        return catalog.has_credentials(env)

    def diagnose(self, env: Env) -> str:
        catalog.check_provider(env)
        sources = [name for name in catalog.SECRETS if env.get(name)]
        return f"{catalog.provider(env)}, from {', '.join(sources) or 'a profile'} (not tried)"

    def model_id(self, name: str | None, env: Env) -> str | None:
        return catalog.resolve_model(name or catalog.DEFAULT_MODEL, env)

    def check(self, member: Member, role: Role, config: TeamConfig, env: Env) -> list[str]:
        catalog.check_provider(env)
        provider = catalog.provider(env)
        if config.budget is not None and priced({}, member.model or "", provider).dollars is None:
            raise TeamError(f"The price of {member.model} is unknown, so --budget cannot be kept. Use --max-tokens.")
        allowed = {Rule.parse(rule).tool for rule in config.policy.allow}
        notes = _role_notes(member, role, allowed)
        absent = sorted(allowed & (WEB_TOOLS - catalog.WEB_TOOLS[provider]))
        if absent:
            notes.append(f"A rule allows {' and '.join(absent)}, but tmuxteam does not offer that on this provider.")
        return notes

    def command(self, team: Team, run: Run, member: Member, env: Env) -> ProcessSpec:
        argv = [*PYTHON, "tmuxteam.runtimes.api.process", f"{member.name}@{team.name}"]
        return ProcessSpec(argv, catalog.without_secrets(env))

    def attach(self, member: Member, services: Services, env: Env) -> Handle:
        return ApiHandle(member, services)


def _role_notes(member: Member, role: Role, allowed: set[str]) -> list[str]:
    """Name the tools that a role lists and will not get."""
    if not role.tools:
        return []
    from tmuxteam.tools import registry  # a launch with no roles need not wait for the tools to load

    tools = registry.PROJECT_TOOLS + registry.GUIDANCE_TOOLS + registry.team_tools(member.name, has_worktree=True)
    known = {tool.__name__ for tool in tools} | WEB_TOOLS
    named = {Rule.parse(rule).tool for rule in role.tools}
    notes = []
    lacking = sorted(tool for tool in named - known if not tool.startswith("mcp__"))
    if lacking:
        notes.append(f"The role {role.name} lists {', '.join(lacking)}, which {member.name} does not have.")
    off = sorted(named & (WEB_TOOLS - allowed))
    if off:
        notes.append(f"The role {role.name} lists {', '.join(off)}: off until a rule allows it (--allow {off[0]}).")
    return notes


RUNTIME = ApiRuntime()
