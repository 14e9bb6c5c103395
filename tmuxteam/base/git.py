"""Run git."""

import os
from pathlib import Path

from tmuxteam.base.errors import TeamError


class GitError(TeamError):
    pass


def git(folder: Path | str, *arguments: str, author: str | None = None) -> str:
    """Run git with its hooks off, because they could be a teammate's own edits, which nobody has allowed to run."""
    import subprocess  # `task` imports this module and seldom runs git, so it starts faster without

    options = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.quotePath=false"]
    if author:
        options += [f"user.name={author}", f"user.email={author}@tmuxteam.invalid", "commit.gpgSign=false"]
    command = ["git", "-C", str(folder)]
    for option in options:
        command += ["-c", option]
    done = subprocess.run([*command, *arguments], stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise GitError(f"git {arguments[0]} failed in {folder}: {os.fsdecode(done.stderr or done.stdout).strip()}")
    return os.fsdecode(done.stdout).rstrip("\n")
