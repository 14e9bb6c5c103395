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
    members: list[ResolvedMember] = []
    tasks: list[PlannedTask] = []
    resume: list[str] | None = None  # for a team that exists: the members to start besides those that were running
    wait_ready: bool = True  # False if someone is about to look at the panes, and can watch our own agents load
