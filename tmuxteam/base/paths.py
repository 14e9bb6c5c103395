"""Where tmuxteam keeps its files, and how it reads the paths that users give."""

import os
import zlib
from pathlib import Path

from tmuxteam.base.errors import TeamError

# A socket's path may not pass 104 bytes on macOS, and our own folders and file names take the rest.
LONGEST_SOCKET_PARENT = 55


def expand_home(text: str) -> Path:
    """The path with a leading `~` or `~user` expanded. Raises TeamError if the text cannot name a file."""
    if "\0" in text:
        raise TeamError(f"{text!r} is not a path: it holds a NUL character.")
    try:
        os.fsencode(text)
    except UnicodeError:
        raise TeamError(f"{text!r} is not a path: it is not valid Unicode.") from None
    try:
        return Path(text).expanduser()
    except RuntimeError:
        user = text.partition("/")[0]
        raise TeamError(f"The home folder {user!r} in {text!r} is unknown here. Write the path in full.") from None


def real_path(path: Path) -> Path:
    """The absolute path with its links followed. Unlike `Path.resolve`, this never raises for a loop of links."""
    return Path(os.path.realpath(path))


def _folder_from_environment(variable: str) -> Path | None:
    value = os.environ.get(variable)
    if not value:
        return None
    try:
        return real_path(expand_home(value))
    except TeamError as error:
        raise TeamError(f"{variable}: {error}") from None


def claude_home() -> Path:
    return _folder_from_environment("CLAUDE_CONFIG_DIR") or real_path(expand_home("~/.claude"))


def root() -> Path:
    return _folder_from_environment("TMUXTEAM_HOME") or claude_home()


def worktree_folders(root: Path, team: str) -> list[Path]:
    """Where a team's worktrees can be. New ones go in the first.

    They are outside the team's own folder, which expires, and outside Claude Code's, where it asks before every edit.
    """
    in_root = root / "tmuxteam-worktrees" / team
    if not root.is_relative_to(claude_home()) and ".claude" not in root.parts:
        return [in_root]
    data = _folder_from_environment("XDG_DATA_HOME") or expand_home("~/.local/share")
    name = "worktrees"
    if root != real_path(expand_home("~/.claude")):  # each root has its own names for teams
        name += f"-{zlib.crc32(os.fsencode(root)):08x}"
    return [real_path(data / "tmuxteam" / name / team), in_root]


def runtime_base() -> Path:
    """The folder for sockets and wake-up pipes. It lies beside tmux's own sockets, unless that path is too long."""
    parent = os.path.abspath(os.environ.get("TMUX_TMPDIR") or "/tmp")
    if len(os.fsencode(parent)) > LONGEST_SOCKET_PARENT:
        parent = "/tmp"
    return Path(parent, f"tmuxteam-{os.getuid()}")


def working_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise TeamError("The current folder no longer exists. Change to one that does.") from None


def project_of(folder: Path) -> Path:
    """The repository that holds a folder, or else the folder itself."""
    for candidate in (folder, *folder.parents):
        if (candidate / ".git").exists():
            return candidate
    return folder


def make_private(folder: Path) -> Path:
    """Create a folder and any missing parents, each readable only by this user."""
    if not folder.parent.exists():
        make_private(folder.parent)
    folder.mkdir(0o700, exist_ok=True)
    return folder
