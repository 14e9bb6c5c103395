"""Who is on a team and how each member is doing: Claude Code's field names, plus ours."""

from typing import Literal

from msgspec import field

from tmuxteam.base.errors import TeamError, nearest
from tmuxteam.base.runs import Proc, Run
from tmuxteam.base.specs import Record
from tmuxteam.base.terms import LEAD, Mode, Runtime, State


class Worktree(Record):
    path: str
    branch: str


class Member(Record):
    name: str
    cwd: str
    runtime: Runtime
    mode: Mode = Mode.DEFAULT
    model: str | None = None
    command: list[str] = []
    agent_id: str = ""
    agent_type: str | None = None
    color: str = ""
    joined_at: int = 0
    plan_mode_required: bool = False  # until its plan is approved
    worktree: Worktree | None = None
    session_id: str = ""
    slot: int = field(default=0, name="seat")
    tmux_pane_id: str | None = None
    process: Proc | None = None
    state: State = State.STARTING
    detail: str = ""  # what it waits for, or why it failed
    since: float = 0
    retired: bool = False  # it was stopped or finished by itself, so resuming the team leaves it out
    hops: int = 0  # how many messages led to its current turn with no work in between

    @property
    def acting_mode(self) -> Mode:
        return Mode.PLAN if self.plan_mode_required else self.mode

    @property
    def runs(self) -> str:
        """What is behind it, in a word."""
        return self.model or (self.command[0].rpartition("/")[2] if self.command else self.runtime)


class Roster(Record):
    name: str
    tmuxteam: Literal[1]  # marks the file as ours, and is its version
    created_at: int = 0
    lead_agent_id: str | None = None
    members: list[Member] = []
    session: str | None = None
    server: Proc | None = None  # the tmux server that holds the session
    run: Run | None = None

    @property
    def lead(self) -> Member | None:
        return self.find(LEAD)

    def find(self, name: str) -> Member | None:
        return next((member for member in self.members if member.name.lower() == name.lower()), None)

    def get(self, name: str) -> Member:
        if member := self.find(name):
            return member
        names = [member.name for member in self.members]
        raise TeamError(
            f"Team {self.name} has no member {name[:80]!r}.{nearest(name[:80], names)} "
            f"Its members are: {', '.join(names) or 'none yet'}."
        )
