"""Attach the user's terminal to a team's session, or switch its client there."""

import os
import shlex
import shutil
import sys
from contextlib import suppress

from tmuxteam.base.errors import TeamError
from tmuxteam.base.terms import Display
from tmuxteam.tmux.server import NoServer, Tmux, TmuxError, enclosing_socket, require_tmux


def on_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def in_iterm2() -> bool:
    return os.environ.get("TERM_PROGRAM") == "iTerm.app" or os.environ.get("LC_TERMINAL") == "iTerm2"


def wants_control_mode(display: Display, turned_off: bool) -> bool:
    """Inside tmux, iTerm2 would never see the control protocol."""
    return not turned_off and not enclosing_socket() and (display == Display.ITERM2 or in_iterm2())


def window_size() -> tuple[int, int]:
    """The size that a session's windows will have once the user attaches."""
    socket = enclosing_socket()
    if socket:
        with suppress(TmuxError, ValueError):
            width, height = Tmux(socket).run(["display-message", "-p", "#{window_width} #{window_height}"])[0].split()
            return int(width), int(height)
    columns, lines = shutil.get_terminal_size((160, 49))
    return max(columns, 20), max(lines - 1, 10)


def check_control_mode(tmux: Tmux) -> None:
    """Raise if iTerm2 would refuse the server. A server that is started only for this question exits again."""
    os.makedirs(os.path.dirname(tmux.socket), 0o700, exist_ok=True)
    with suppress(NoServer):
        if tmux.run(["start-server"], ["show-options", "-gwv", "aggressive-resize"]) == ["on"]:
            raise TeamError(
                "iTerm2 refuses tmux's global option aggressive-resize. Turn it off with "
                f"`tmux -S {shlex.quote(tmux.socket)} set-option -gw aggressive-resize off`, and in ~/.tmux.conf "
                "(tmux-sensible turns it on). Or attach without iTerm2's integration: --no-cc."
            )


def switch(tmux: Tmux, target: str, our_session: str | None) -> bool:
    """Move this client to a session or pane, if the client is on the same server."""
    here = enclosing_socket()
    if not here or os.path.realpath(here) != os.path.realpath(tmux.socket):
        return False
    commands = []
    if our_session:
        # When the team ends, tmux should take the client back to the user's own session rather than detach it.
        commands.append(["set-option", "-t", our_session, "detach-on-destroy", "off"])
    tmux.run(*commands, ["switch-client", "-t", target])
    return True


def client_environment() -> dict[str, str]:
    """With TMUX set, a client refuses to attach even to another server."""
    return {name: value for name, value in os.environ.items() if name != "TMUX"}


def attach_command(tmux: Tmux, target: str, control_mode: bool) -> list[str]:
    command = [require_tmux(), "-S", tmux.socket, "-u"]
    if control_mode:
        command.append("-CC")
    return [*command, "attach-session", "-t", target]
