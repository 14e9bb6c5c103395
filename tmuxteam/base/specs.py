"""What a team is asked to be: read from flags and files, and stored so that it can be launched again."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from tmuxteam.base.terms import Display, Mode

Effort = Literal["low", "medium", "high", "xhigh", "max"]
Layout = Literal["tiled", "windows"]


class Record(Struct, rename="camel"):
    """Anything kept as JSON, under Claude Code's camelCase names."""


class Hook(Record):
    event: str
    command: str
    matcher: str = ""
    timeout: float = 600
    only_if: str = ""  # a permission rule that the tool call must match
    background: bool = False  # nothing waits for it, so it cannot block
    wakes: bool = False  # in the background, its exit code 2 reaches the member as mail
    blocks_on_failure: bool = False  # a timeout, another exit code or unreadable output counts as a refusal


class Policy(Record):
    allow: list[str] = []
    ask: list[str] = []
    deny: list[str] = []
    folders: list[str] = []
    hooks: list[Hook] = []

    def __add__(self, other: "Policy") -> "Policy":
        return Policy(**{name: getattr(self, name) + getattr(other, name) for name in self.__struct_fields__})


class Role(Record):
    name: str = ""
    description: str = ""
    path: str = ""
    body: str = ""
    tools: list[str] | None = None
    disallowed_tools: list[str] = []
    model: str | None = None
    mode: Mode | None = None
    max_turns: int | None = None
    effort: str | None = None
    worktree: bool = False
    color: str | None = None
    has_hooks: bool = False


class MemberOptions(Record, kw_only=True):
    """What can be set for one member or for all. None means not given.

    A field here is read from a team file, stored, and handed on to the member: its own value, else its role's, else the
    team's. So a new option needs only this field, a flag in `cli/launch_options.py` and a runtime that uses it.
    """

    model: str | None = None
    effort: Effort | None = None


class MemberSpec(MemberOptions):
    """A member as someone asked for it. What is left open comes from its role, then from the team."""

    name: str
    role: str | None = None
    prompt: str = ""
    runtime: str | None = None
    command: list[str] = []
    mode: Mode | None = None
    folder: str | None = None
    plan: bool = False
    worktree: bool = False
    setup: str = ""


class TeamOptions(MemberOptions, rename=None):
    """What settings, the top of a team file and flags can each say, weakest first. None means not given."""

    goal: str | None = None
    lead: bool | None = None
    runtime: str | None = None
    teammate_model: str | None = None
    permission_mode: str | None = None
    plan: bool | None = None
    worktrees: bool | None = None
    setup: str | None = None
    check: str | None = None
    budget: Annotated[float, Meta(gt=0)] | None = None
    max_tokens: Annotated[int, Meta(gt=0)] | None = None
    layout: Layout | None = None


class PlannedTask(Struct):
    name: str
    subject: str = ""
    description: str = ""
    after: list[str] = []
    owner: str | None = None


class TeamConfig(MemberOptions):
    """A team's options, once they are merged. It is stored as `launch.json`."""

    project: str
    cwd: str
    goal: str = ""
    has_lead: bool = True
    runtime: str | None = None
    teammate_model: str | None = None
    mode: Mode = Mode.DEFAULT
    plan: bool = False
    worktrees: bool = False
    setup: str = ""
    check: str = ""  # what `merge` runs on its result
    budget: float | None = None
    max_tokens: int | None = None
    display: Display = Display.TMUX
    layout: Layout = "tiled"
    socket: str | None = None
    trusted: bool = False
    unattended: bool = False
    given: Policy = field(default_factory=Policy)  # from flags and the team file
    configured: Policy = field(default_factory=Policy)  # from settings, read again on resume
    keep_days: float = 30
    version: Literal[1] = 1

    @property
    def policy(self) -> Policy:
        return self.given + self.configured
