"""The checks behind `doctor`. Each returns what it found, or raises with how to fix it."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from tmuxteam.base import paths
from tmuxteam.base.errors import TeamError
from tmuxteam.base.files import locked
from tmuxteam.base.terms import Display
from tmuxteam.base.text import count
from tmuxteam.config import trust
from tmuxteam.config.context import mcp_servers
from tmuxteam.config.roles import Roles
from tmuxteam.config.settings import Settings, load_settings, project_files
from tmuxteam.launch.resolve import NO_RUNTIME
from tmuxteam.model import catalog
from tmuxteam.recovery.health import orphaned_teams
from tmuxteam.runtimes.claude.launch import check_claude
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
    check_version(version := Tmux(choose_socket(None, None)).version())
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


def credentials() -> str:
    env = _environment()
    if not catalog.has_credentials(env):
        if shutil.which("claude"):
            raise Advice("None for the API, so members run Claude Code. Set ANTHROPIC_API_KEY for the api runtime.")
        raise TeamError(NO_RUNTIME)
    catalog.check_provider(env)
    sources = [name for name in catalog.SECRETS if env.get(name)]
    return f"{catalog.provider(env)}, from {', '.join(sources) or 'a profile'} (not tried)"


def claude() -> str:
    if not shutil.which("claude"):
        raise Advice("Not installed. Only --runtime claude needs it: npm install -g @anthropic-ai/claude-code.")
    return check_claude(os.environ)


def settings() -> str:
    cwd = paths.working_folder()
    project, found, roles = paths.project_of(cwd), _settings(), Roles(cwd)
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
    if names := orphaned_teams():
        raise Advice(f"{', '.join(names)}. Run `tmuxteam cleanup`, or `tmuxteam resume`.")
    return "none"


def python() -> str:
    return f"{sys.version.split()[0]} on {sys.platform}"


CHECKS: list[Callable[[], str]] = [python, tmux, terminal, credentials, claude, settings, locks, orphans]
