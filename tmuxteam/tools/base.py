"""The one type of every tool, and what a tool works with."""

import inspect
from abc import ABCMeta, abstractmethod
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

import msgspec

from tmuxteam.base.errors import TeamError
from tmuxteam.config.context import SkillFile
from tmuxteam.permissions.policy import Access, Permissions
from tmuxteam.store.events import Event
from tmuxteam.team.actor import Actor

S = TypeVar("S", bound=msgspec.Struct)


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: dict[str, Any]


class ToolResult(NamedTuple):
    text: str
    failed: bool = False


@dataclass
class Workspace:
    """What one member's tool calls share."""

    actor: Actor
    permissions: Permissions
    skills: dict[str, SkillFile] = field(default_factory=dict)
    call: str = ""  # the id of the tool call that is running
    seen: dict[Path, str] = field(default_factory=dict)  # the digest of each file as this member last knew it
    partly_read: set[Path] = field(default_factory=set)
    events: list[Event] = field(default_factory=list)  # what a tool wants shown
    receipts: dict[str, int] = field(default_factory=dict)  # a mailbox cursor, by the id of the message before it
    mentioned: set[str] = field(default_factory=set)  # the requests that this member has been told of

    @property
    def cwd(self) -> Path:
        return self.permissions.paths.cwd

    def path(self, given: str) -> Path:
        return self.permissions.paths.real(given)

    def show(self, path: Path | str) -> str:
        return str(path).removeprefix(f"{self.cwd}/")


class _AbstractStruct(msgspec.StructMeta, ABCMeta):
    pass


class Tool(msgspec.Struct, metaclass=_AbstractStruct, rename="camel"):
    """A call of a tool. The class's name, docstring and fields are what the model sees."""

    # Arguments that Claude Code's tool of this name takes only as captions. Models send them from habit.
    captions: ClassVar[tuple[str, ...]] = ()
    # A tool that only talks does not count as work, so it cannot keep an exchange of messages going.
    only_talks: ClassVar[bool] = False

    @abstractmethod
    def access(self) -> Access:
        """What the call needs permission for. There is no default, so no tool runs unasked by oversight."""
        raise NotImplementedError

    @abstractmethod
    def run(self, workspace: Workspace) -> str:
        """Return the result, or raise TeamError with what the model should do next."""
        raise NotImplementedError

    def title(self) -> str:
        return self.access().target

    def preview(self, workspace: Workspace) -> str:
        """What a person is shown when asked to allow the call."""
        return self.access().target or self.title()

    def as_response(self, result: str, workspace: Workspace) -> object:
        """The result in the shape that PostToolUse hooks know from Claude Code."""
        return result


def about(text: str) -> msgspec.Meta:
    return msgspec.Meta(description=text)


@cache
def definition(tool: type[Tool]) -> dict[str, Any]:
    schema = msgspec.json.schema_components([tool])[1][tool.__name__]
    return {
        "name": tool.__name__,
        "description": " ".join(inspect.cleandoc(tool.__doc__ or "").split()),
        "input_schema": {
            "type": "object",
            "properties": {name: _shortened(field) for name, field in schema["properties"].items()},
            "required": schema["required"],
        },
    }


def _shortened(field: dict[str, Any]) -> dict[str, Any]:
    """A field's schema without its nulls and defaults, which every request would pay for."""
    options = [option for option in field.pop("anyOf", []) if option != {"type": "null"}]
    field.pop("default", None)
    if len(options) == 1:
        return {**field, **options[0]}
    if options:
        return field | {"anyOf": options}
    return field


def parse(kind: type[S], arguments: dict[str, Any], captions: tuple[str, ...] = ()) -> S:
    """Read a model's arguments. One that would have no effect is an error, or the call would only seem to succeed."""
    known = kind.__struct_encode_fields__
    advice = f"Nothing was done. Its arguments are: {', '.join(known) or 'none'}."
    unknown = [name for name in arguments if name not in known and name not in captions]
    if unknown:
        raise TeamError(f"{kind.__name__} has no argument {', '.join(unknown)}. {advice}")
    try:
        return msgspec.convert(arguments, kind, strict=False)
    except msgspec.ValidationError as error:
        raise TeamError(f"Bad arguments for {kind.__name__}: {error}. {advice}") from None
