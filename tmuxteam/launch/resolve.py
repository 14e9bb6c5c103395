"""Filling in what a member's spec leaves open, from its role, the lead and the team."""

import os
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from tmuxteam.base.errors import TeamError
from tmuxteam.base.specs import MemberOptions, MemberSpec, Role, TeamConfig
from tmuxteam.base.terms import COLORS, LEAD, MAX_MEMBERS, SYSTEM, USER, Mode, State, check_name, check_size
from tmuxteam.base.traits import AGENT_RUNTIMES, PROGRAM_RUNTIME
from tmuxteam.config.roles import Roles
from tmuxteam.runtimes.interface import Env, runtime_named
from tmuxteam.store.mailbox import Message
from tmuxteam.store.roster import Member

NO_RUNTIME = (
    "Nothing can run the agents: there are no API credentials (set ANTHROPIC_API_KEY) and Claude Code (`claude`) is "
    "not installed. `tmuxteam demo` needs neither, nor does --no-lead with --command."
)


class ResolvedMember(Struct):
    member: Member
    role: Role
    brief: Message | None = None
    worktree: bool = False  # whether it is to get one
    setup: str = ""
    optional: bool = False  # if its role is denied, the team goes on without it


class Resolver:
    def __init__(self, config: TeamConfig, env: Env, members: list[Member]) -> None:
        self.config = config
        self.env = env
        self.members = list(members)
        self.notes: list[str] = []

    @cached_property
    def roles(self) -> Roles:
        roles = Roles(Path(self.config.cwd))
        self.notes += roles.warnings
        return roles

    @property
    def _lead(self) -> Member | None:
        """The lead, if it is an agent and so has a model and a mode to hand down."""
        return next((member for member in self.members if member.name == LEAD and member.traits.is_agent), None)

    def resolve(self, spec: MemberSpec, brief: str, by: str = USER, by_person: bool = True) -> ResolvedMember:
        self._check_name(spec.name)
        check_room(self.members)
        role = self.roles.get(spec.role) if spec.role else Role()
        member = Member(spec.name, self._folder(spec), self._runtime(spec), command=spec.command)
        member.agent_type = role.name or None
        member.color = role.color or self._color(spec)
        if member.traits.is_agent:
            self._set_options(member, spec, role)
            self._set_mode(member, spec, role, by_person)
        else:
            self._refuse_agent_options(spec)
        self.members.append(member)
        resolved = ResolvedMember(member, role)
        resolved.worktree = spec.worktree or role.worktree or (self.config.worktrees and spec.name != LEAD)
        resolved.setup = check_size(spec.setup or self.config.setup, "setup")
        if spec.setup and not resolved.worktree:
            raise TeamError(f"{spec.name} has a setup, but no worktree to run it in. Give it one, as with --worktree.")
        if check_size(brief, "prompt"):
            resolved.brief = Message(by, member.name, brief, "brief", by_model=by == USER and not by_person)
        return resolved

    def _check_name(self, name: str) -> None:
        check_name(name, "member")
        for other in self.members:
            if other.name.lower() == name.lower():
                hint = f" `tmuxteam resume {other.name}` brings that member back." if other.state.gone else ""
                raise TeamError(f"The name {name} is taken by the member {other.name}.{hint}")
        may_lead = self.config.has_lead and not self.members
        if name.lower() in (USER, SYSTEM) or (name.lower() == LEAD and not may_lead):
            raise TeamError(f"The name {name} is reserved. Pick another.")

    def _folder(self, spec: MemberSpec) -> str:
        folder = os.path.join(self.config.cwd, spec.folder or "")
        if not os.path.isdir(folder):
            raise TeamError(f"The working folder of {spec.name} does not exist: {folder}")
        return os.path.realpath(folder)

    def _color(self, spec: MemberSpec) -> str:
        if spec.name == LEAD:
            return COLORS[-1]
        teammates = sum(other.name != LEAD for other in self.members)
        return COLORS[teammates % len(COLORS)]

    def _runtime(self, spec: MemberSpec) -> str:
        if spec.command:
            return PROGRAM_RUNTIME
        chosen = spec.runtime or self.config.runtime
        if chosen:
            return chosen
        for name in AGENT_RUNTIMES:
            if runtime_named(name).available(self.env):
                return name
        raise TeamError(NO_RUNTIME)

    def _set_options(self, member: Member, spec: MemberSpec, role: Role) -> None:
        for name in MemberOptions.__struct_fields__:
            setattr(member, name, getattr(spec, name) or getattr(role, name, None) or getattr(self.config, name))
        # The team's own `model` is the lead's, so a teammate's has an order of its own.
        member.model = runtime_named(member.runtime).model_id(self._model(spec, role), self.env)

    def _model(self, spec: MemberSpec, role: Role) -> str | None:
        name = spec.model or role.model
        if spec.name != LEAD:
            name = name or self.config.teammate_model
        if name and name.strip() != "inherit":
            return name.strip()
        if self._lead and self._lead.model:
            return self._lead.model
        return self.config.model

    def _set_mode(self, member: Member, spec: MemberSpec, role: Role, by_person: bool) -> None:
        """Only a person can give a teammate a wider mode than the lead has at this moment."""
        lead = self._lead
        usual = lead.mode if lead else self.config.mode
        held_back = lead is not None and lead.plan_mode_required and not by_person
        widest = Mode.PLAN if held_back else usual
        if spec.mode and spec.mode.wider_than(widest) and not by_person:
            raise TeamError(f"The lead runs in {widest} mode, and cannot give a teammate the wider {spec.mode}.")
        mode = spec.mode or role.mode or usual
        if not spec.mode and mode.wider_than(usual):
            self.notes.append(f"The role {role.name} asks for {mode} mode, but a role cannot widen {usual}.")
            mode = usual
        # For one member, plan mode means the plan gate: once its plan is approved, it goes on in the usual mode.
        if mode == Mode.PLAN and usual != Mode.PLAN:
            member.plan_mode_required = True
            mode = usual
        if held_back or spec.plan or (self.config.plan and spec.name != LEAD):
            member.plan_mode_required = True
        member.mode = mode

    def _refuse_agent_options(self, spec: MemberSpec) -> None:
        if spec.plan or self.config.plan:
            raise TeamError(f"{spec.name} is a command, so nothing could keep it read-only until a plan is approved.")
        if spec.runtime in AGENT_RUNTIMES:
            raise TeamError(f"{spec.name} cannot both be a command and run on the {spec.runtime} runtime.")
        given = [name for name in ("role", "mode", *MemberOptions.__struct_fields__) if getattr(spec, name)]
        if given:
            raise TeamError(f"{spec.name} is a command, so it takes no {' or '.join(given)}.")


def check_room(members: list[Member]) -> None:
    if sum(member.state != State.STOPPED for member in members) >= MAX_MEMBERS:
        raise TeamError(f"A team is limited to {MAX_MEMBERS} members.")


def teammate_brief(goal: str, spec: MemberSpec) -> str:
    if spec.command or not goal:
        return spec.prompt
    return f"The team's goal: {goal}\n\n" + (spec.prompt or "Take the part of it that your name and role suggest.")


def describe(member: Member) -> str:
    if not member.traits.is_agent:
        return f"{member.name}: command {member.runs}"
    parts = [f"{member.runtime} runtime", member.model or "its default model"]
    if member.agent_type:
        parts.append(f"role {member.agent_type}")
    parts.append(f"{member.mode} mode")
    if member.plan_mode_required:
        parts[-1] += " once its plan is approved"
    return f"{member.name}: {', '.join(parts)}"
