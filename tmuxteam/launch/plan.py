"""From flags, a team file and settings to a request for a supervisor. Nothing is created here."""

import os
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from tmuxteam.base import paths
from tmuxteam.base.errors import TeamError
from tmuxteam.base.specs import MemberSpec, Policy, TeamConfig, TeamOptions
from tmuxteam.base.terms import LEAD, MAX_TASKS, MODE_NAMES, Display, Mode, check_size
from tmuxteam.base.wire import pack
from tmuxteam.config import trust
from tmuxteam.config.context import mcp_servers
from tmuxteam.config.rules import anchored
from tmuxteam.config.settings import Settings, load_settings, project_files
from tmuxteam.config.team_file import PRESETS, TeamFile, read_team_file
from tmuxteam.launch.options import Flags, member_options, merge, overridden
from tmuxteam.launch.request import StartRequest
from tmuxteam.launch.resolve import ResolvedMember, Resolver, teammate_brief
from tmuxteam.launch.validate import as_resolved, validate
from tmuxteam.store.team import Team
from tmuxteam.tmux import attach
from tmuxteam.tmux.server import choose_socket, enclosing_socket, require_tmux

# Given a folder and what it would do, says whether the user trusts it.
AskTrust = Callable[[Path, list[str]], bool]


class Planner:
    def __init__(self, flags: Flags, ask_trust: AskTrust | None = None) -> None:
        self.flags = flags
        self.notes: list[str] = []
        self._ask_trust = ask_trust

    def new_team(self) -> StartRequest:
        flags = self.flags
        cwd = paths.working_folder()
        team = Team(f"session-{os.urandom(4).hex()}" if flags.team is None else flags.team)
        team.check_free()
        file = self._read_file(cwd)
        config = TeamConfig(str(paths.project_of(cwd)), str(cwd))
        settings, env = self._load_settings(config)
        configured = TeamOptions(model=env.get("ANTHROPIC_MODEL") or settings.model, permission_mode=settings.mode)
        self._apply(config, merge(configured, file.options, flags), settings)
        config.given = Policy(allow=[anchored(rule, cwd) for rule in flags.allow]) + file.policy
        self._place(config, Display(flags.teammate_mode or settings.display or Display.TMUX))
        members = self._resolve_members(config, env, file)
        self.notes += validate(config, members, settings, env)
        return StartRequest(team.name, str(team.root), config, pack(env), members=members, tasks=file.tasks)

    def old_team(self, team: Team, names: list[str], from_scratch: bool) -> StartRequest:
        config = replace(team.config)
        roster = team.roster()
        if not os.path.isdir(config.cwd):
            raise TeamError(f"The working folder of team {team.name} no longer exists: {config.cwd}")
        settings, env = self._load_settings(config)
        config.budget = self.flags.budget or config.budget
        config.max_tokens = self.flags.max_tokens or config.max_tokens
        if from_scratch:  # so it may move to another display or tmux server
            self._place(config, Display(self.flags.teammate_mode or config.display))
        named = [roster.get(name).name for name in names]
        members = [member for member in roster.members if not member.retired or member.name in named]
        resolved = as_resolved(team, members)
        for each in resolved:
            each.optional = each.member.name not in (LEAD, *named)
        self.notes += validate(config, resolved, settings, env)
        return StartRequest(team.name, str(team.root), config, pack(env), resume=named)

    def _read_file(self, cwd: Path) -> TeamFile:
        name = self.flags.file
        if not name:
            return TeamFile()
        file = read_team_file(name, cwd)
        assert file.path
        folder = paths.project_of(file.path.parent.resolve())
        if file.powers and name not in PRESETS and not self._trusts(folder, file.powers):
            raise TeamError(f"{file.path} would {'; '.join(file.powers)}. If you trust {folder}, pass --trust.")
        if len(file.tasks) > MAX_TASKS:
            raise TeamError(f"A board is limited to {MAX_TASKS:,} tasks.")
        return file

    def _trusts(self, folder: Path, powers: list[str]) -> bool:
        return trust.is_trusted(folder) or (self._ask_trust is not None and self._ask_trust(folder, powers))

    def _load_settings(self, config: TeamConfig) -> tuple[Settings, dict[str, str]]:
        """Apply what is read afresh at every start, and return the settings and the members' environment."""
        project = Path(config.project)
        cwd = Path(config.cwd)
        own = [*project_files(cwd), *filter(Path.is_file, [project / ".mcp.json"])]
        config.trusted = config.trusted or self._trusts(project, [f"apply {path}" for path in own])
        if config.trusted:
            mcp_servers(project)  # a broken file stops the spawn, not each member
        elif own:
            self.notes.append(
                f"{project} is not trusted, so of its settings only deny and ask rules apply, and its hooks and MCP "
                "servers do not run. Pass --trust if you trust it."
            )
        settings = load_settings(cwd, config.trusted)
        self.notes += settings.notes
        config.configured = settings.policy
        config.keep_days = settings.keep_days
        config.unattended = self.flags.unattended
        return settings, dict(os.environ) | settings.env

    def _apply(self, config: TeamConfig, options: TeamOptions, settings: Settings) -> None:
        for name, value in member_options(options).items():
            setattr(config, name, value)
        config.goal = check_size(options.goal or "", "goal")
        config.has_lead = options.lead is not False
        config.runtime = options.runtime
        config.teammate_model = options.teammate_model
        config.plan = bool(options.plan)
        config.worktrees = bool(options.worktrees)
        config.setup = options.setup or ""
        config.check = options.check or ""
        config.budget = options.budget
        config.max_tokens = options.max_tokens
        config.layout = options.layout or "tiled"
        mode = options.permission_mode or Mode.DEFAULT
        self.notes += settings.check_mode(mode, "everyone, the lead and all teammates")
        config.mode = MODE_NAMES[mode]

    def _place(self, config: TeamConfig, display: Display) -> None:
        if display == Display.AUTO:
            display = self._choose_display()
        if display == Display.ITERM2 and enclosing_socket():
            self.notes.append("This terminal is inside tmux already, so the team opens there, without -CC.")
        config.display = display
        if display == Display.IN_PROCESS:
            config.socket = None
            return
        require_tmux()
        flags = self.flags
        if flags.socket_name or flags.socket_path or not config.socket:
            config.socket = choose_socket(flags.socket_name, flags.socket_path)

    def _choose_display(self) -> Display:
        if enclosing_socket() or attach.in_iterm2():
            self.notes.append(f"auto chose {Display.TMUX}: this terminal is in tmux or iTerm2.")
            return Display.TMUX
        self.notes.append(f"auto chose {Display.IN_PROCESS}: this terminal is not tmux or iTerm2.")
        return Display.IN_PROCESS

    def _resolve_members(self, config: TeamConfig, env: dict[str, str], file: TeamFile) -> list[ResolvedMember]:
        flags = self.flags
        named = {spec.name for spec in flags.teammates}
        specs = [overridden(spec, flags) for spec in file.members if spec.name not in named]
        specs += [replace(spec, command=flags.command) for spec in flags.teammates]
        lead = next((spec for spec in specs if spec.name == LEAD), MemberSpec(LEAD))
        teammates = [spec for spec in specs if spec is not lead]
        if flags.command and not named:
            if not config.has_lead:
                raise TeamError("--command needs a member to run it: add -t NAME.")
            lead.command = flags.command
        resolver = Resolver(config, env, [])
        members = []
        if config.has_lead:
            members.append(resolver.resolve(lead, _lead_brief(config.goal, lead, teammates, bool(file.tasks))))
        members += [resolver.resolve(spec, teammate_brief(config.goal, spec)) for spec in teammates]
        if config.setup and not config.worktrees and not any(each.worktree for each in members):
            self.notes.append("The setup runs only in worktrees, and no member has one yet. --worktrees gives them.")
        self.notes += resolver.notes
        return members


def _lead_brief(goal: str, lead: MemberSpec, teammates: list[MemberSpec], has_tasks: bool) -> str:
    parts = [goal, lead.prompt]
    if goal and teammates and not lead.command:
        names = ", ".join(spec.name for spec in teammates)
        board = ", and tasks are on the board" if has_tasks else ""
        parts.append(f"These teammates are already started{board}: {names}. Those that are agents have this goal too.")
    return "\n\n".join(filter(None, parts))
