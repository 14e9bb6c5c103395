"""Turning a wish for a member into exactly what will run, or into the reason why it cannot."""

import os
import shutil
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from tmuxteam.base.errors import TeamError
from tmuxteam.base.specs import MemberSpec, Role, TeamConfig
from tmuxteam.base.terms import (
    COLORS,
    LEAD,
    MAX_MEMBERS,
    SYSTEM,
    USER,
    Display,
    Mode,
    Runtime,
    State,
    check_name,
    check_size,
)
from tmuxteam.config.roles import Roles
from tmuxteam.config.rules import Rule
from tmuxteam.model import catalog
from tmuxteam.runtimes.programs import locate
from tmuxteam.store.roster import Member

KNOWN_TOOLS = set(
    """Read Write Edit Bash Glob Grep Skill WebSearch WebFetch ExitPlanMode
    SendMessage TaskCreate TaskUpdate TaskGet TaskList""".split()  # noqa: SIM905
)
NO_RUNTIME = (
    "Nothing can run the agents: there are no API credentials (set ANTHROPIC_API_KEY) and Claude Code (`claude`) is "
    "not installed. `tmuxteam demo` needs neither, nor does --no-lead with --command."
)


class ResolvedMember(Struct):
    member: Member
    role: Role
    brief: str
    by: str
    apart: bool  # it gets a worktree


class Resolver:
    def __init__(self, launch: TeamConfig, env: Mapping[str, str], members: list[Member]) -> None:
        self.launch, self.env = launch, env
        self.members = list(members)
        self.notes: list[str] = []

    @cached_property
    def roles(self) -> Roles:
        roles = Roles(Path(self.launch.cwd))
        self.notes += roles.warnings
        return roles

    def hire(self, wish: MemberSpec, brief: str, by: str = USER, may_widen: bool = False) -> ResolvedMember:
        self._check_name(wish.name)
        role = self.roles.get(wish.role) if wish.role else Role()
        is_lead, teammates = wish.name == LEAD, sum(other.name != LEAD for other in self.members)
        member = Member(
            wish.name,
            self._folder(wish),
            self._runtime(wish),
            command=wish.command,
            agent_type=role.name or None,
            color=role.color or (COLORS[-1] if is_lead else COLORS[teammates % len(COLORS)]),
        )
        if wish.command:
            self._check_command(wish, member)
        else:
            member.model = self._model(wish, role, member.runtime)
            self._set_mode(member, wish, role, may_widen)
            self.check_runtime(member, role)
        apart = wish.worktree or role.worktree or (self.launch.worktrees and not is_lead)
        self.members.append(member)
        return ResolvedMember(member, role, check_size(brief, "prompt"), by, apart)

    def _check_name(self, name: str) -> None:
        check_name(name, "member")
        if taken := next((other for other in self.members if other.name.lower() == name.lower()), None):
            hint = f" `tmuxteam resume {taken.name}` brings that member back." if taken.state.gone else ""
            raise TeamError(f"The name {name} is taken by the member {taken.name}.{hint}")
        if name.lower() in (USER, SYSTEM) or (name.lower() == LEAD and (self.members or not self.launch.has_lead)):
            raise TeamError(f"The name {name} is reserved. Pick another.")
        if sum(other.state != State.STOPPED for other in self.members) >= MAX_MEMBERS:
            raise TeamError(f"A team is limited to {MAX_MEMBERS} members.")

    def _folder(self, wish: MemberSpec) -> str:
        folder = Path(self.launch.cwd, os.path.expanduser(wish.folder or ""))
        if not folder.is_dir():
            raise TeamError(f"The working folder of {wish.name} does not exist: {folder}")
        return str(folder.resolve())

    def _runtime(self, wish: MemberSpec) -> Runtime:
        if wish.command:
            return Runtime.COMMAND
        if chosen := wish.runtime or self.launch.runtime:
            return chosen
        if catalog.has_credentials(self.env):
            return Runtime.API
        if shutil.which("claude", path=self.env.get("PATH")):
            return Runtime.CLAUDE
        raise TeamError(NO_RUNTIME)

    def _model(self, wish: MemberSpec, role: Role, runtime: Runtime) -> str | None:
        lead = next((other.model for other in self.members if other.name == LEAD), None) or self.launch.model
        own = [wish.model, role.model] + ([] if wish.name == LEAD else [self.launch.teammate_model])
        name = next(filter(None, own), "inherit").strip()
        chosen = lead if name == "inherit" else name
        if runtime == Runtime.CLAUDE and (not chosen or chosen in catalog.STANDS_FOR or chosen.endswith("[1m]")):
            return chosen  # Claude Code knows what it means on the user's plan
        return catalog.resolve_model(chosen or catalog.DEFAULT_MODEL, self.env)

    def _set_mode(self, member: Member, wish: MemberSpec, role: Role, may_widen: bool) -> None:
        leads = next((other.mode for other in self.members if other.name == LEAD), self.launch.mode)
        wanted = wish.mode or role.mode or leads
        if wanted.wider_than(leads) and not (wish.mode and may_widen):
            if wish.mode:
                raise TeamError(f"The lead runs in {leads} mode, and cannot give a teammate the wider {wanted}.")
            self.notes.append(f"The role {role.name} asks for {wanted} mode, but a role cannot widen {leads}.")
            wanted = leads
        gated = wanted == Mode.PLAN and leads != Mode.PLAN
        member.mode = leads if gated else wanted
        member.plan_mode_required = gated or wish.plan or (self.launch.plan and wish.name != LEAD)

    def _check_command(self, wish: MemberSpec, member: Member) -> None:
        if wish.command[0] != "tmuxteam":
            locate(wish.command[0], member.cwd, self.env)
        if wish.plan or self.launch.plan:
            raise TeamError(f"{wish.name} is a command, so nothing could keep it read-only until a plan is approved.")
        if wish.model or wish.mode or wish.role:
            raise TeamError(f"{wish.name} is a command, so it cannot take a role, a model or a permission mode.")
        if self.launch.budget or self.launch.max_tokens:
            self.notes.append(f"{wish.name} is a command: what it spends is not counted.")

    def check_runtime(self, member: Member, role: Role) -> None:
        if role.has_hooks:
            self.notes.append(f"The hooks of the role {role.name} are not run. Put them in settings or a team file.")
        if member.runtime == Runtime.CLAUDE:
            if self.launch.display == Display.IN_PROCESS:
                raise TeamError(f"{member.name} runs Claude Code, which needs a pane. Use --teammate-mode tmux.")
            from tmuxteam.runtimes.claude.launch import check_options

            self.notes += check_options(self.launch, role, self.env)
            return
        catalog.check_provider(self.env)
        if self.launch.budget is not None:
            from tmuxteam.model.prices import priced

            if priced({}, member.model or "", catalog.provider(self.env)).dollars is None:
                raise TeamError(
                    f"The price of {member.model} is unknown, so --budget cannot be kept. Use --max-tokens."
                )
        named = {Rule.parse(rule).tool for rule in role.tools or []}
        if lacking := sorted(tool for tool in named - KNOWN_TOOLS if not tool.startswith("mcp__")):
            self.notes.append(f"The role {role.name} lists {', '.join(lacking)}, which {member.name} does not have.")
        allowed = {Rule.parse(rule).tool for rule in self.launch.policy.allow}
        if absent := sorted(allowed & catalog.WEB_TOOLS["anthropic"] - catalog.WEB_TOOLS[catalog.provider(self.env)]):
            self.notes.append(
                f"A rule allows {' and '.join(absent)}, but tmuxteam does not offer that on this provider."
            )
        if off := sorted(named & {"WebSearch", "WebFetch"} - allowed):
            self.notes.append(
                f"The role {role.name} lists {', '.join(off)}: off until a rule allows it (--allow {off[0]})."
            )


def teammate_brief(goal: str, wish: MemberSpec) -> str:
    if wish.command or not goal:
        return wish.prompt
    return f"The team's goal: {goal}\n\n" + (wish.prompt or "Take the part of it that your name and role suggest.")


def describe(member: Member) -> str:
    if member.command:
        return f"{member.name}: command {member.runs}"
    role = f", role {member.agent_type}" if member.agent_type else ""
    gate = " once its plan is approved" if member.plan_mode_required else ""
    model = member.model or "Claude Code's default model"
    return f"{member.name}: {member.runtime} runtime, {model}{role}, {member.mode} mode{gate}"
