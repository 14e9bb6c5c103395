"""What a team is asked to be: read from flags and files, and stored so that it can be launched again."""

from typing import Literal

from msgspec import Struct, field

from tmuxteam.base.terms import Display, Mode, Runtime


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


class MemberSpec(Record):
    """A member as someone asked for it. What is left open comes from its role, then from the team."""

    name: str
    role: str | None = None
    prompt: str = ""
    runtime: Runtime | None = None
    command: list[str] = []
    model: str | None = None
    mode: Mode | None = None
    folder: str | None = None
    plan: bool = False
    worktree: bool = False


class PlannedTask(Struct):
    name: str
    subject: str = ""
    description: str = ""
    after: list[str] = []
    owner: str | None = None


class TeamConfig(Record):
    """A team's options."""

    project: str
    cwd: str
    goal: str = ""
    has_lead: bool = True
    runtime: Runtime | None = None
    model: str | None = None
    teammate_model: str | None = None
    mode: Mode = Mode.DEFAULT
    plan: bool = False
    worktrees: bool = False
    budget: float | None = None
    max_tokens: int | None = None
    display: Display = Display.TMUX
    layout: Literal["tiled", "windows"] = "tiled"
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
