"""Who is on a team and how each member is doing: Claude Code's field names, plus ours."""

from typing import Literal

from msgspec import field

from tmuxteam.base.errors import TeamError, nearest
from tmuxteam.base.runs import Proc, Run
from tmuxteam.base.specs import MemberOptions, Record
from tmuxteam.base.terms import LEAD, Mode, State
from tmuxteam.base.traits import RUNTIMES, Traits


class Worktree(Record):
    path: str
    branch: str
    base: str = ""  # the commit that it was made from
    target: str = ""  # the user's branch that its work is for, unless their HEAD was detached
    setup: str = ""
    guarded: list[str] = []  # the files that git runs there, which its member may not edit unasked
    refused: list[str] = []  # the tasks on which a TaskCompleted hook has refused its code


class Member(MemberOptions):
    name: str
    cwd: str
    runtime: str
    mode: Mode = Mode.DEFAULT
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
    asks_in_pane: bool = False  # it waits on a question that only its own pane can answer
    since: float = 0
    retired: bool = False  # it was stopped or finished by itself, so resuming the team leaves it out
    hops: int = 0  # how many messages led to its current turn with no work in between

    def __post_init__(self) -> None:
        if self.runtime not in RUNTIMES:
            raise ValueError(f"there is no runtime {self.runtime!r}")

    @property
    def traits(self) -> Traits:
        return RUNTIMES[self.runtime]

    @property
    def picks_up_tasks(self) -> bool:
        """Whether a free task is claimed for it when it is idle."""
        return self.traits.is_agent and self.name != LEAD

    @property
    def acting_mode(self) -> Mode:
        return Mode.PLAN if self.plan_mode_required else self.mode

    @property
    def runs(self) -> str:
        """What is behind it, in a word."""
        if self.command:
            return self.command[0].rpartition("/")[2]
        return self.model or self.runtime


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
        member = self.find(name)
        if member:
            return member
        names = [member.name for member in self.members]
        raise TeamError(
            f"Team {self.name} has no member {name[:80]!r}.{nearest(name[:80], names)} "
            f"Its members are: {', '.join(names) or 'none yet'}."
        )
