"""What a tool is, and what it works with."""

from dataclasses import dataclass, field
from pathlib import Path

from tmuxteam.base.specs import Record
from tmuxteam.config.context import SkillFile
from tmuxteam.permissions.policy import Access, Permissions
from tmuxteam.store.events import Event
from tmuxteam.team.actor import Actor


@dataclass
class Workspace:
    actor: Actor
    permissions: Permissions
    skills: dict[str, SkillFile]
    call: str = ""  # the id of the tool call that is running
    seen: dict[Path, str] = field(default_factory=dict)  # the digest of each file as this member last knew it
    events: list[Event] = field(default_factory=list)  # what a tool wants shown

    @property
    def cwd(self) -> Path:
        return self.permissions.paths.cwd

    def path(self, given: str) -> Path:
        return self.permissions.paths.real(given)

    def show(self, path: Path | str) -> str:
        return str(path).removeprefix(f"{self.cwd}/")


class Tool(Record):
    """Its name, docstring and fields are what the model sees, so they follow Claude Code's spelling."""

    def need(self) -> Access:
        return Access(type(self).__name__, "nothing")

    def title(self) -> str:
        return self.need().target

    def preview(self, workspace: Workspace) -> str:
        """What a person is shown when asked to allow the call."""
        return self.need().target

    def as_response(self, result: str, workspace: Workspace) -> object:
        """The result in the shape that PostToolUse hooks know from Claude Code."""
        return result

    def run(self, workspace: Workspace) -> str:
        raise NotImplementedError
