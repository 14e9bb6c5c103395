"""Running tmux: few calls, whole error messages, and arguments that stay literal."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tmuxteam.base.errors import TeamError

Command = Sequence[str]
OLDEST = (3, 2, "a")
LONGEST_SOCKET_PATH = 107 if sys.platform == "linux" else 103
CHAIN_BYTES = 12_000  # tmux refuses a command line of about 16 KB


class TmuxError(TeamError):
    pass


class NoServer(TmuxError):
    pass


def socket_folder() -> Path:
    return Path(os.environ.get("TMUX_TMPDIR") or "/tmp").resolve() / f"tmux-{os.getuid()}"


def enclosing_socket() -> str | None:
    """The socket of the tmux server that this process runs in."""
    return os.environ.get("TMUX", "").rsplit(",", 2)[0] or None


def choose_socket(name: str | None, path: str | None) -> str:
    """The socket that tmux itself would use with these -L and -S."""
    if path:
        return os.path.abspath(path)
    if name:
        return str(socket_folder() / name)
    return enclosing_socket() or str(socket_folder() / "default")


def literal(text: str) -> str:
    """Text for a place where tmux expands formats."""
    return text.replace("#", "##")


def require_tmux() -> str:
    program = shutil.which("tmux")
    if not program:
        raise TeamError(
            "tmux is not installed. Install it (`brew install tmux`, `apt install tmux`), "
            "or use --teammate-mode in-process."
        )
    return program


def check_version(version: str) -> None:
    found = re.search(r"(\d+)\.(\d+)([a-z]?)", version)
    if found and "openbsd" not in version and (int(found[1]), int(found[2]), found[3]) < OLDEST:
        raise TeamError(f"tmux {found[0]} is too old: tmuxteam needs 3.2a or later. Upgrade it.")


def preload() -> None:
    """Import libtmux now rather than at the first call."""
    import libtmux  # noqa: F401


class Tmux:
    def __init__(self, socket: str) -> None:
        self.socket = socket

    def run(self, *commands: Command, server_env: Mapping[str, str] | None = None) -> list[str]:
        """Run commands as one chain, which stops at the first that fails.

        Give `server_env` if they may start the server. It keeps that environment, and hands it to the user's panes.
        """
        return [line for chain in _chains(commands) for line in self._call(chain, server_env)]

    def version(self) -> str:
        return "".join(self._call(["-V"])).removeprefix("tmux ")

    def _call(self, arguments: list[str], env: Mapping[str, str] | None = None) -> list[str]:
        if len(os.fsencode(self.socket)) > LONGEST_SOCKET_PATH:
            raise TmuxError(
                f"The path of tmux's socket is too long: {self.socket}. Set a shorter TMUX_TMPDIR, or use -S."
            )
        if env is None:
            code, lines, complaint = self._through_libtmux(arguments)
        else:
            code, lines, complaint = self._with_environment(arguments, env)
        if not code and not complaint.startswith("error "):  # it exits with 0 when it cannot create its socket
            return lines
        if re.match("no server running|error connecting.*(No such file|Connection refused)", complaint):
            raise NoServer(f"tmux failed: {complaint}")
        raise TmuxError(f"tmux failed: {complaint or f'exit code {code}'}")

    def _through_libtmux(self, arguments: list[str]) -> tuple[int, list[str], str]:
        from libtmux import Server, exc  # slow to load, and most commands never run tmux

        try:
            done = Server(socket_path=self.socket, tmux_bin=require_tmux()).cmd("-u", *arguments)
        except exc.LibTmuxException as error:
            raise TmuxError(f"tmux cannot be run: {error}") from None
        return done.returncode or 0, done.stdout, " ".join(done.stderr)

    def _with_environment(self, arguments: list[str], env: Mapping[str, str]) -> tuple[int, list[str], str]:
        """libtmux always passes on this process's own environment, which in a supervisor holds the API key."""
        argv = [require_tmux(), "-S", self.socket, "-u", *arguments]
        done = subprocess.run(argv, env=env, capture_output=True, encoding="utf-8", errors="backslashreplace")
        return done.returncode, done.stdout.splitlines(), " ".join(done.stderr.splitlines())

    def rows(self, command: Command, *fields: str) -> list[list[str]]:
        """Only the last field may hold a tab."""
        lines = self.run([*command, "-F", "\t".join(f"#{{{field}}}" for field in fields)])
        rows = (line.split("\t", len(fields) - 1) for line in lines)
        return [row for row in rows if len(row) == len(fields)]


def _chains(commands: Sequence[Command]) -> Iterator[list[str]]:
    chain: list[str] = []
    size = 0
    for command in commands:
        length = sum(len(os.fsencode(word)) + 2 for word in command) + 2
        if chain and size + length > CHAIN_BYTES:
            yield chain[1:]
            chain = []
            size = 0
        chain += [";", *(f"{word[:-1]}\\;" if word.endswith(";") else word for word in command)]
        size += length
    if chain:
        yield chain[1:]
