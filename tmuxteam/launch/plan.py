"""From flags, a team file and settings to an order for a supervisor. Nothing is made here."""

import os
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec
from msgspec import Struct

from tmuxteam.base import paths
from tmuxteam.base.errors import TeamError
from tmuxteam.base.specs import MemberSpec, PlannedTask, Policy, TeamConfig
from tmuxteam.base.terms import LEAD, MAX_TASKS, MODE_NAMES, Display, Mode, Runtime, check_size
from tmuxteam.base.wire import pack
from tmuxteam.config import trust
from tmuxteam.config.context import mcp_servers
from tmuxteam.config.rules import anchored
from tmuxteam.config.settings import Settings, load_settings, project_files
from tmuxteam.launch.request import StartRequest
from tmuxteam.launch.resolve import ResolvedMember, Resolver, teammate_brief
from tmuxteam.store.team import Team
from tmuxteam.tmux import attach
from tmuxteam.tmux.server import choose_socket, enclosing_socket, require_tmux

if TYPE_CHECKING:
    from tmuxteam.config.team_file import TeamFile

# Given a folder and what it would do, says whether the user trusts it.
AskTrust = Callable[[Path, list[str]], bool]


class Flags(Struct):
    """The options of `spawn` and `resume`. None means not given."""

    team: str | None = None
    goal: str | None = None
    file: str | None = None
    wishes: list[MemberSpec] = []
    no_lead: bool = False
    runtime: str | None = None
    command: list[str] = []
    model: str | None = None
    teammate_model: str | None = None
    permission_mode: str | None = None
    allow: tuple[str, ...] = ()
    plan: bool = False
    worktrees: bool = False
    budget: float | None = None
    max_tokens: int | None = None
    teammate_mode: str | None = None
    layout: Literal["tiled", "windows"] | None = None
    socket_name: str | None = None
    socket_path: str | None = None
    unattended: bool = False


class Planner:
    def __init__(self, flags: Flags, ask_trust: AskTrust) -> None:
        self.flags = flags
        self.notes: list[str] = []
        self._ask_trust = ask_trust

    def new_team(self) -> StartRequest:
        flags, cwd = self.flags, paths.working_folder()
        team = Team(flags.team if flags.team is not None else f"session-{uuid.uuid4().hex[:8]}")
        team.check_free()
        file = self._read_file(cwd)
        launch = TeamConfig(str(paths.project_of(cwd)), str(cwd))
        settings, env = self._configure(launch)
        launch.goal = check_size(flags.goal or "", "goal")
        launch.has_lead = not flags.no_lead
        launch.runtime = Runtime(flags.runtime) if flags.runtime else None
        launch.model = flags.model or env.get("ANTHROPIC_MODEL") or settings.model
        launch.teammate_model, launch.layout = flags.teammate_model, flags.layout or "tiled"
        launch.plan, launch.worktrees = flags.plan, flags.worktrees
        launch.given = Policy(allow=[anchored(rule, cwd) for rule in flags.allow]) + (file.policy if file else Policy())
        mode = flags.permission_mode or settings.mode or Mode.DEFAULT
        self.notes += settings.check_mode(mode, "everyone, the lead and all teammates")
        launch.mode = MODE_NAMES[mode]
        self._place(launch, Display(flags.teammate_mode or settings.display or Display.TMUX))
        tasks: list[PlannedTask] = file.tasks if file else []
        if len(tasks) > MAX_TASKS:
            raise TeamError(f"A board is limited to {MAX_TASKS:,} tasks.")
        hires = self._hire(launch, env, file.wishes if file else [], bool(tasks))
        return StartRequest(team.name, str(team.root), launch, pack(env), hires=hires, tasks=tasks)

    def old_team(self, team: Team, names: list[str], from_scratch: bool) -> StartRequest:
        launch, roster = team.config, team.roster()
        if not os.path.isdir(launch.cwd):
            raise TeamError(f"The working folder of team {team.name} no longer exists: {launch.cwd}")
        _, env = self._configure(launch)
        if from_scratch:  # so it may move to another display or tmux server
            self._place(launch, Display(self.flags.teammate_mode or launch.display))
        resume = [roster.get(name).name for name in names]
        for member in roster.members:
            if not member.command and (not member.retired or member.name in resume):
                Resolver(launch, env, []).check_runtime(member, team.role(member.name))
        return StartRequest(team.name, str(team.root), launch, pack(env), resume=resume)

    def _read_file(self, cwd: Path) -> "TeamFile | None":
        if not (flags := self.flags).file:
            return None
        from tmuxteam.config.team_file import PRESETS, read_team_file

        file = read_team_file(flags.file, cwd)
        assert file.path
        folder = paths.project_of(file.path.parent.resolve())
        if file.powers and flags.file not in PRESETS and not self._trusts(folder, file.powers):
            raise TeamError(f"{file.path} would {'; '.join(file.powers)}. If you trust {folder}, pass --trust.")
        for wish in file.wishes:  # a flag overrides the file at every level
            if not wish.command:
                wish.model = (flags.model if wish.name == LEAD else flags.teammate_model) or wish.model
                wish.runtime = None if flags.runtime else wish.runtime
        for name in set(file.options.__struct_fields__) & set(flags.__struct_fields__):
            setattr(flags, name, getattr(flags, name) or getattr(file.options, name))
        flags.no_lead |= not file.options.lead
        return file

    def _trusts(self, folder: Path, powers: list[str]) -> bool:
        return trust.is_trusted(folder) or self._ask_trust(folder, powers)

    def _configure(self, launch: TeamConfig) -> tuple[Settings, dict[str, str]]:
        """Apply what is read afresh at every start: trust, settings and limits."""
        project, cwd = Path(launch.project), Path(launch.cwd)
        own = [*project_files(cwd), *filter(Path.is_file, [project / ".mcp.json"])]
        launch.trusted = launch.trusted or self._trusts(project, [f"apply {path}" for path in own])
        if own and not launch.trusted:
            self.notes.append(
                f"{project} is not trusted, so of its settings only deny and ask rules apply, and its hooks and MCP "
                "servers do not run. Pass --trust if you trust it."
            )
        if launch.trusted:
            mcp_servers(project)  # a broken file stops the spawn, not each member
        settings = load_settings(cwd, launch.trusted)
        self.notes += settings.notes
        launch.configured, launch.keep_days, launch.unattended = (
            settings.policy,
            settings.keep_days,
            self.flags.unattended,
        )
        launch.budget, launch.max_tokens = (
            self.flags.budget or launch.budget,
            self.flags.max_tokens or launch.max_tokens,
        )
        return settings, dict(os.environ) | settings.env

    def _place(self, launch: TeamConfig, display: Display) -> None:
        if display == Display.AUTO:
            in_panes = bool(enclosing_socket()) or attach.in_iterm2()
            display = Display.TMUX if in_panes else Display.IN_PROCESS
            self.notes.append(f"auto chose {display}: this terminal is {'in' if in_panes else 'not'} tmux or iTerm2.")
        if display == Display.ITERM2 and enclosing_socket():
            self.notes.append("This terminal is inside tmux already, so the team opens there, without -CC.")
        launch.display, flags = display, self.flags
        if display == Display.IN_PROCESS:
            launch.socket = None
            return
        require_tmux()
        if flags.socket_name or flags.socket_path or not launch.socket:
            launch.socket = choose_socket(flags.socket_name, flags.socket_path)

    def _hire(
        self, launch: TeamConfig, env: dict[str, str], filed: list[MemberSpec], has_tasks: bool
    ) -> list[ResolvedMember]:
        flags = self.flags
        given = [msgspec.structs.replace(wish, command=flags.command) for wish in flags.wishes]
        wishes = [wish for wish in filed if wish.name not in {other.name for other in given}] + given
        lead = next((wish for wish in wishes if wish.name == LEAD), MemberSpec(LEAD))
        teammates = [wish for wish in wishes if wish is not lead]
        if flags.command and not given:
            if not launch.has_lead:
                raise TeamError("--command needs a member to run it: add -t NAME.")
            lead.command = flags.command
        hiring = Resolver(launch, env, [])
        hires = []
        if launch.has_lead:
            hires.append(hiring.hire(lead, _lead_brief(launch.goal, lead, teammates, has_tasks)))
        for wish in teammates:
            hires.append(hiring.hire(wish, teammate_brief(launch.goal, wish)))
        for hire in hires:
            if hire.apart:
                from tmuxteam.team.worktrees import check_possible

                hiring.notes += check_possible(launch.project, hire.member.cwd)
        self.notes += hiring.notes
        return hires


def _lead_brief(goal: str, lead: MemberSpec, teammates: list[MemberSpec], has_tasks: bool) -> str:
    parts = [goal, lead.prompt]
    if goal and teammates and not lead.command:
        names = ", ".join(wish.name for wish in teammates)
        board = ", and tasks are on the board" if has_tasks else ""
        parts.append(f"These teammates are already started{board}: {names}. Those that are agents have this goal too.")
    return "\n\n".join(filter(None, parts))
