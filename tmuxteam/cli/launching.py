"""What `spawn`, `resume` and `demo` share: trust, the request to a supervisor, and what the terminal does next."""

import socket
import sys
from contextlib import closing
from pathlib import Path

import click

from tmuxteam.base.errors import TeamError
from tmuxteam.base.terms import Display
from tmuxteam.base.text import printable
from tmuxteam.base.wire import Connection, SupervisorGone
from tmuxteam.cli import output
from tmuxteam.cli.attach import show
from tmuxteam.cli.facts import describe_team
from tmuxteam.cli.waiting import wait_and_end
from tmuxteam.config import trust
from tmuxteam.launch.plan import AskTrust
from tmuxteam.launch.request import StartRequest
from tmuxteam.store.team import Team
from tmuxteam.tmux import attach
from tmuxteam.tmux.server import Tmux, preload


def trust_asker(granted: bool) -> AskTrust:
    """--trust holds for this team. A yes at the terminal is remembered for the folder."""
    refused: set[Path] = set()

    def ask(folder: Path, powers: list[str]) -> bool:
        if granted or not powers or folder in refused or not (sys.stdin.isatty() and sys.stderr.isatty()):
            return granted
        output.note(
            f"{folder} has configuration of its own. If you trust it, tmuxteam will:", *(f"  {each}" for each in powers)
        )
        if click.confirm(printable(f"Trust {folder} from now on?"), err=True):
            trust.remember(folder)
            return True
        refused.add(folder)
        return False

    return ask


class Terminal:
    """What this command does once the team runs."""

    def __init__(self, detach: bool, wait: bool, no_cc: bool, as_json: bool) -> None:
        if detach and wait:
            raise click.UsageError("Give --detach or --wait, not both.")
        self.wait = wait
        self.no_cc = no_cc
        self.as_json = as_json
        self._may_attach = not (detach or wait or as_json)
        self.attaches = self._may_attach and attach.on_terminal()
        self.unattended = wait and not sys.stdin.isatty()

    def check(self, request: StartRequest) -> str:
        """Refuse a display that cannot work before anything starts, and return the one chosen."""
        config = request.config
        if config.display == Display.ITERM2 and self._may_attach and not self.attaches:
            raise TeamError("--teammate-mode iterm2 needs a terminal to attach to. Add --detach, and attach later.")
        if not config.socket:
            return "in-process, with no panes"
        if attach.wants_control_mode(config.display, self.no_cc):
            attach.check_control_mode(Tmux(config.socket))
            return f"tmux -CC for iTerm2, on {config.socket}"
        return f"tmux, on {config.socket}"

    def start(self, request: StartRequest, supervisor: socket.socket) -> None:
        if request.config.socket:
            request.size = attach.window_size()
        request.wait_ready = not self.attaches
        with closing(Connection(supervisor)) as connection:
            try:
                connection.send(request)
                if self.attaches and request.config.socket:
                    preload()
                output.note(*connection.answer(output.note).notes)
            except SupervisorGone:
                raise TeamError(
                    "The supervisor died while starting. `tmuxteam cleanup` removes what it left."
                ) from None

    def follow(self, team: Team) -> None:
        if self.wait:
            wait_and_end(team, self.as_json)
        elif self.attaches and not team.ended:
            show(team, None, team.config.display, self.no_cc, owns_team=True)
        elif self.as_json:
            output.print_json(describe_team(team))
        else:
            output.say(team.name)
            verb = "attach" if team.config.socket else "watch"
            output.note(
                f"See it with `tmuxteam {verb} --team {team.name}`, end it with `tmuxteam stop --team {team.name}`."
            )
