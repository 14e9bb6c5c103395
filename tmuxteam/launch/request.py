"""What a new supervisor is told to do."""

from msgspec import Struct

from tmuxteam.base.specs import PlannedTask, TeamConfig
from tmuxteam.launch.resolve import ResolvedMember


class StartRequest(Struct):
    team: str
    root: str
    config: TeamConfig
    env: list[bytes]
    size: tuple[int, int] = (160, 48)
    hires: list[ResolvedMember] = []
    tasks: list[PlannedTask] = []
    resume: list[str] | None = None  # for a team that exists: the members to start besides those that were running
    hurry: bool = False  # someone is about to look at the panes, so do not wait for our own agents to load
