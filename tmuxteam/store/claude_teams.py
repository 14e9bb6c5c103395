"""Read and write Claude Code's own teams. Their formats are undocumented, so reading is tolerant."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

from tmuxteam.base import paths
from tmuxteam.base.errors import Damaged, TeamError, nearest
from tmuxteam.base.files import LOCK_SECONDS, load, save
from tmuxteam.base.runs import this_host
from tmuxteam.base.specs import Record
from tmuxteam.base.terms import TeamState
from tmuxteam.store.board import Board
from tmuxteam.store.mailbox import timestamp
from tmuxteam.store.team import names_in

STALE_LOCK_SECONDS = 15


class LeadProcess(Record):
    pid: int = 0
    pid_space: str = ""
    proc_start: str | int = ""


class ClaudeMember(Record):
    name: str
    tmux_pane_id: str | None = None
    model: str | None = None
    cwd: str = ""
    is_active: bool | None = None


class Config(Record):
    members: list[ClaudeMember] = []
    lead_process: LeadProcess | None = None


class ClaudeTeam:
    def __init__(self, name: str) -> None:
        self.name = name
        self.root = paths.claude_home()
        self.folder = self.root / "teams" / name
        self.board = Board(self.root / "tasks" / name, self.folder)

    @classmethod
    def all(cls) -> list["ClaudeTeam"]:
        home = paths.claude_home()
        ours = set(names_in(home / "tmuxteam"))
        teams = [cls(name) for name in names_in(home / "teams") if name not in ours]
        return [team for team in teams if team.exists]

    @property
    def exists(self) -> bool:
        try:
            return b'"tmuxteam":1' not in (self.folder / "config.json").read_bytes()
        except OSError:
            return False

    def config(self) -> Config:
        path = self.folder / "config.json"
        for _ in range(5):  # it is rewritten in place, so a reader can meet half of it
            try:
                return load(path, Config) or Config()
            except Damaged:
                time.sleep(0.02)
        return load(path, Config) or Config()

    def judge(self) -> tuple[TeamState, str]:
        """The team's state, and the evidence for it."""
        try:
            lead = self.config().lead_process
        except Damaged:
            return TeamState.UNKNOWN, "its config.json cannot be read"
        if lead is None or lead.pid <= 0 or not lead.proc_start:
            return TeamState.UNKNOWN, "it records no lead process"
        if lead.pid_space != this_host() or not os.path.exists("/proc/self/stat"):
            return TeamState.UNKNOWN, f"its lead ran in {lead.pid_space}, which cannot be checked from here"
        try:
            # Claude Code records the start time exactly as this file gives it, and only Linux has the file.
            fields = Path(f"/proc/{lead.pid}/stat").read_bytes().rpartition(b")")[2].split()
        except (FileNotFoundError, ProcessLookupError):
            return TeamState.ORPHANED, f"its lead (pid {lead.pid}) is gone"
        is_zombie = fields[0] == b"Z"
        start = fields[19].decode()
        if is_zombie or start != str(lead.proc_start):
            return TeamState.ORPHANED, f"its lead (pid {lead.pid}) is gone"
        return TeamState.RUNNING, f"its lead (pid {lead.pid}) is alive"

    def member(self, name: str) -> ClaudeMember:
        members = {member.name: member for member in self.config().members}
        if name not in members or "/" in name:
            raise TeamError(
                f"Team {self.name} has no member {name!r}.{nearest(name, members)} "
                f"Its members are: {', '.join(members)}."
            )
        return members[name]

    def send(self, sender: str, to: str, text: str) -> None:
        inbox = self.folder / "inboxes" / f"{self.member(to).name}.json"
        inbox.parent.mkdir(exist_ok=True)
        with _folder_lock(inbox):
            waiting = load(inbox, list[Any]) or []
            save(inbox, [*waiting, {"from": sender, "text": text, "timestamp": timestamp(), "read": False}])


def teammate_in(command: str) -> tuple[str, str] | None:
    """The name and team of the teammate that a command line starts."""
    flags = dict(pairwise(re.sub("[\"']", " ", command.replace("\\", "")).split()))
    name, _, team = flags.get("--agent-id", "").rpartition("@")
    if name and flags.get("--team-name") == team:
        return name, team
    return None


def swarm_lead(socket: str) -> int | None:
    """The pid of the lead whose hidden tmux server this is."""
    found = re.search(r"/claude-swarm-(\d{1,9})$", socket)
    if found:
        return int(found[1])
    return None


@contextmanager
def _folder_lock(path: Path) -> Iterator[None]:
    """Claude Code's lock is a folder beside the file, so flock would exclude nothing."""
    lock = path.with_name(f"{path.name}.lock")
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        try:
            lock.mkdir()
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise TeamError(f"Claude Code has held the lock {lock} for {LOCK_SECONDS} s. Try again.") from None
        try:
            if time.time() - lock.stat().st_mtime > STALE_LOCK_SECONDS:
                lock.rmdir()
        except FileNotFoundError:
            continue
        time.sleep(0.005)
    try:
        yield
    finally:
        lock.rmdir()
