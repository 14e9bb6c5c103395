"""The checks behind `doctor`. Each returns what it found, or raises with how to fix it."""

import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tmuxteam.base import paths
from tmuxteam.base.errors import TeamError
from tmuxteam.base.files import locked
from tmuxteam.base.terms import Display
from tmuxteam.base.text import count
from tmuxteam.base.traits import AGENT_RUNTIMES
from tmuxteam.config import trust
from tmuxteam.config.context import mcp_servers
from tmuxteam.config.roles import Roles
from tmuxteam.config.settings import Settings, load_settings, project_files
from tmuxteam.launch.resolve import NO_RUNTIME
from tmuxteam.recovery.health import orphaned_teams
from tmuxteam.runtimes.interface import runtime_named
from tmuxteam.store.team import Team
from tmuxteam.tmux import attach
from tmuxteam.tmux.server import Tmux, check_version, choose_socket, enclosing_socket


class Advice(TeamError):
    """Worth knowing, but no obstacle."""


def _settings() -> Settings:
    cwd = paths.working_folder()
    return load_settings(cwd, trust.is_trusted(paths.project_of(cwd)))


def _environment() -> dict[str, str]:
    try:
        return os.environ | _settings().env
    except TeamError:  # the settings check reports it
        return dict(os.environ)


def tmux() -> str:
    version = Tmux(choose_socket(None, None)).version()
    check_version(version)
    return version


def terminal() -> str:
    if not attach.on_terminal():
        raise Advice("There is no terminal here, so spawn detaches. Run `tmuxteam attach` from one.")
    if attach.wants_control_mode(Display.TMUX, turned_off=False):
        attach.check_control_mode(Tmux(choose_socket(None, None)))
        return "iTerm2, attached with tmux -CC"
    if os.environ.get("TERM", "dumb") == "dumb":
        raise TeamError("TERM is unset or dumb, which tmux cannot draw on. Set TERM=xterm-256color.")
    return f"{os.environ['TERM']}{', inside tmux' if enclosing_socket() else ''}"


def _runtime(name: str) -> str:
    """A missing runtime is a failure only if no other could run an agent, and then it is reported once."""
    env = _environment()
    runtime = runtime_named(name)
    if name == AGENT_RUNTIMES[0] and not any(runtime_named(other).available(env) for other in AGENT_RUNTIMES):
        raise TeamError(NO_RUNTIME)
    try:
        return runtime.diagnose(env)
    except TeamError as error:
        if runtime.available(env):
            raise
        raise Advice(str(error)) from None


def settings() -> str:
    cwd = paths.working_folder()
    project = paths.project_of(cwd)
    found = _settings()
    roles = Roles(cwd)
    advice = found.notes + roles.warnings
    if (mcp_servers(project) or project_files(cwd)) and not trust.is_trusted(project):
        advice.append(f"{project} is not trusted, so its settings do not apply. Spawn asks once, or pass --trust.")
    if advice:
        raise Advice(" ".join(advice))
    rules = len(found.policy.allow + found.policy.ask + found.policy.deny)
    return f"{count(rules, 'rule')}, {count(len(found.policy.hooks), 'hook')}, {count(len(roles.by_name), 'role')}"


def locks() -> str:
    home = paths.make_private(paths.root() / "tmuxteam")
    with tempfile.TemporaryDirectory(prefix=".doctor", dir=home) as folder, locked(Path(folder, "probe.lock")):
        pass
    for team in Team.all("teams"):
        for lock in team.folder.glob("**/*lock"):
            if lock.name != "life.lock":
                with locked(lock, seconds=1):
                    pass
    return f"flock works in {paths.root()}, and no team's lock is stuck"


def orphans() -> str:
    names = orphaned_teams()
    if names:
        raise Advice(f"{', '.join(names)}. Run `tmuxteam cleanup`, or `tmuxteam resume`.")
    return "none"


def _log(team: Team | None) -> str:
    if not team:
        return f"A team's supervisor writes its errors to {Team('TEAM').log_file}"
    if team.log_file.exists() and team.log_file.stat().st_size:
        raise Advice(f"The supervisor of team {team.name} has met errors: see {team.log_file}")
    return f"{team.log_file} is empty"


def python() -> str:
    return f"{sys.version.split()[0]} on {sys.platform}"


def checks(team: Team | None) -> dict[str, Callable[[], str]]:
    """Each check, by the name of its row."""
    runtimes = {runtime_named(name).requirement or name: partial(_runtime, name) for name in AGENT_RUNTIMES}
    return {
        "python": python,
        "tmux": tmux,
        "terminal": terminal,
        **runtimes,
        "settings": settings,
        "locks": locks,
        "orphans": orphans,
        "log": partial(_log, team),
    }
