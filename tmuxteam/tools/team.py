"""The team operations as tools: one table for the built-in agent and for the MCP server.

A tool is a struct. Its name, docstring and fields are what the model sees, so they follow Claude Code's spelling.
"""

import inspect
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from tmuxteam.base.errors import TeamError
from tmuxteam.base.specs import MemberSpec, Record
from tmuxteam.base.terms import LEAD, MODE_NAMES, USER, Runtime
from tmuxteam.base.text import clip
from tmuxteam.store.board import Status
from tmuxteam.team import approvals
from tmuxteam.team.actor import Actor
from tmuxteam.team.listings import list_members, list_tasks, task_line
from tmuxteam.team.tasks import Tasks
from tmuxteam.team.turns import describe_claim

T = TypeVar("T")


def about(text: str) -> Meta:
    return Meta(description=text)


@cache
def definition(tool: type) -> dict[str, Any]:
    schema = msgspec.json.schema_components([tool])[1][tool.__name__]
    return {
        "name": tool.__name__,
        "description": " ".join(inspect.cleandoc(tool.__doc__ or "").split()),
        "input_schema": {
            "type": "object",
            "properties": {name: _brief(field) for name, field in schema["properties"].items()},
            "required": schema["required"],
        },
    }


def _brief(field: dict[str, Any]) -> dict[str, Any]:
    """A field's schema without its nulls and defaults, which every request would pay for."""
    options = [option for option in field.pop("anyOf", []) if option != {"type": "null"}]
    field.pop("default", None)
    return field | (options[0] if len(options) == 1 else {"anyOf": options} if options else {})


def parse(tool: type[T], arguments: dict[str, Any]) -> T:
    try:
        return msgspec.convert(arguments, tool, strict=False)
    except msgspec.ValidationError as error:
        raise TeamError(f"Bad arguments for {tool.__name__}: {error}.") from None


class TeamTool(Record):
    def run(self, actor: Actor) -> str:
        raise NotImplementedError

    def title(self) -> str:
        return ""


class SendMessage(TeamTool):
    """Send a message to one member by name. It arrives by itself, so never poll for an answer.
    The lead may instead send {"type":"shutdown_request"} to stop a teammate, or
    {"type":"plan_approval_response","approve":true|false,"feedback":"..."} to answer its plan."""

    to: str
    message: str | dict[str, Any]

    def title(self) -> str:
        return f"→ {self.to}: {self.message}"

    def run(self, actor: Actor) -> str:
        message = self.message
        if isinstance(message, str) and message.startswith("{") and '"type"' in message:
            try:  # models often send the object as its JSON text
                message = parsed if (parsed := msgspec.json.decode(message)).get("type") in ORDERS else message
            except msgspec.DecodeError:
                message = self.message
        if isinstance(message, str):
            notes = actor.send_all(message) if self.to == "*" else actor.send(self.to, message)
            return " ".join(["Sent.", *notes])
        if message.get("type") == "shutdown_request":
            if self.to.lower() == LEAD:
                raise TeamError("Only the user can end the lead.")
            actor.stop(self.to)
            return f"{self.to} has stopped."
        if message.get("type") == "plan_approval_response":
            verdict = parse(_PlanResponse, message)
            approvals.answer_plan_of(actor, self.to, verdict.approve, verdict.feedback or "")
            return f"The plan of {self.to} is {'approved' if verdict.approve else 'rejected'}."
        raise TeamError(f"A message is text, or an object whose type is {' or '.join(ORDERS)}.")


ORDERS = ("shutdown_request", "plan_approval_response")


class _PlanResponse(Record):
    approve: bool
    feedback: str | None = None


class TaskCreate(TeamTool):
    """Add a task to the shared board. An idle teammate claims it as soon as nothing blocks it, so give its
    dependencies and any owner here, and a description that stands on its own."""

    subject: str
    description: str = ""
    blocked_by: list[str | int] = []
    owner: str | None = None
    metadata: dict[str, Any] | None = None

    def title(self) -> str:
        return self.subject

    def run(self, actor: Actor) -> str:
        after = list(map(str, self.blocked_by))
        task = Tasks(actor).create(self.subject, self.description, after, self.owner, self.metadata)
        return f"Task #{task.id} created: {task.subject}"


class TaskUpdate(TeamTool):
    """Change a task. Status in_progress claims it, completed finishes it, pending gives it back.
    Only the lead can set another member as owner."""

    task_id: str | int
    status: Literal["pending", "in_progress", "completed", "deleted"] | None = None
    owner: str | None = None
    subject: str | None = None
    description: str | None = None
    add_blocks: list[str | int] = []
    add_blocked_by: list[str | int] = []
    metadata: dict[str, Any] | None = None

    def title(self) -> str:
        return " ".join(filter(None, [f"#{self.task_id}", self.status, self.owner]))

    def run(self, actor: Actor) -> str:
        tasks = Tasks(actor)
        task = actor.team.board.get(str(self.task_id))
        if self.status == "deleted":
            return f"Task #{tasks.remove(task.id).id} deleted."
        if self.subject or self.description is not None or self.add_blocked_by or self.metadata:
            after = list(map(str, self.add_blocked_by))
            task = tasks.edit(task.id, self.subject, self.description, after, metadata=self.metadata)
        for dependant in self.add_blocks:
            tasks.edit(str(dependant), after=[task.id])
        gives_away = bool(self.owner) and self.owner != actor.name
        if self.status == "in_progress" and not gives_away:
            if (task.status, task.owner) != (Status.IN_PROGRESS, tasks.name):
                return describe_claim(actor, tasks.claim(task.id))
        elif self.status == "completed":
            task = tasks.complete(task.id)
        elif self.owner:
            task = tasks.assign(task.id, self.owner)
        elif self.status == "pending" or self.owner == "":
            task = tasks.release(task.id)
        return task_line(actor.team, task)


class TaskGet(TeamTool):
    """Read one task in full."""

    task_id: str | int

    def title(self) -> str:
        return f"#{self.task_id}"

    def run(self, actor: Actor) -> str:
        task = actor.team.board.get(str(self.task_id))
        theirs = {key: value for key, value in task.metadata.items() if key != "tmuxteam"}
        parts = [task_line(actor.team, task), task.description, f"metadata: {theirs}" if theirs else ""]
        return clip("\n".join(filter(None, parts)), 100_000)


class TaskList(TeamTool):
    """List the tasks, and the members with their states."""

    def run(self, actor: Actor) -> str:
        return f"{list_tasks(actor.team)}\n{list_members(actor.team)}"


class Agent(TeamTool):
    """Start a teammate in its own pane. It returns at once, and the teammate's report arrives later as a message.
    The teammate sees nothing of this conversation, only the prompt."""

    prompt: Annotated[str, about("A brief that stands alone: the aim, the files it owns, what to report")]
    name: Annotated[str, about("Short, such as security. Letters, digits, - and _")]
    description: str = ""
    subagent_type: Annotated[str | None, about("A role's name")] = msgspec.field(default=None, name="subagent_type")
    model: Annotated[str | None, about("sonnet, opus, haiku or an id. Only if the user asked for one")] = None
    mode: Annotated[str | None, about("plan keeps it read-only until you approve its plan")] = None
    isolation: Literal["worktree"] | None = None
    runtime: Annotated[Literal["api", "claude"] | None, about("Only if the user asked for one")] = None

    def title(self) -> str:
        return f"{self.name}: {self.description or self.prompt}"

    def run(self, actor: Actor) -> str:
        if self.mode and self.mode not in MODE_NAMES:
            raise TeamError(f"mode is one of {', '.join(MODE_NAMES)}.")
        wish = MemberSpec(
            self.name,
            self.subagent_type or None,
            self.prompt,
            runtime=Runtime(self.runtime) if self.runtime else None,
            model=self.model or None,
            mode=MODE_NAMES.get(self.mode or ""),
            worktree=bool(self.isolation),
        )
        return " ".join(actor.add(wish, wait=False))


def team_tools(name: str) -> dict[str, type[TeamTool]]:
    tools: list[type[TeamTool]] = [SendMessage, TaskCreate, TaskUpdate, TaskGet, TaskList]
    tools += [Agent] if name in (LEAD, USER) else []
    return {tool.__name__: tool for tool in tools}
