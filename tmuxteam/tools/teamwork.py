"""The team's operations as tools, for the built-in agent and the MCP server alike. They use Claude Code's spelling."""

from typing import Annotated, Any, Literal

import msgspec

from tmuxteam.base.errors import TeamError
from tmuxteam.base.specs import MemberSpec
from tmuxteam.base.terms import LEAD, MODE_NAMES
from tmuxteam.base.text import clip
from tmuxteam.base.traits import AGENT_RUNTIMES
from tmuxteam.config.roles import GENERAL
from tmuxteam.permissions.policy import Access
from tmuxteam.store.board import Status, Task
from tmuxteam.team import approvals
from tmuxteam.team.actor import Actor
from tmuxteam.team.envelopes import render_task
from tmuxteam.team.listings import list_members, list_tasks, task_line
from tmuxteam.team.tasks import OUR_KEY, Tasks
from tmuxteam.team.turns import describe_claim
from tmuxteam.tools.base import Tool, Workspace, about, parse

ORDERS = ("shutdown_request", "plan_approval_response")


class SendMessage(Tool):
    """Send a message to one member by name. It arrives by itself, so never poll for an answer.
    The lead may instead send {"type":"shutdown_request"} to stop a teammate, or
    {"type":"plan_approval_response","approve":true|false,"feedback":"..."} to answer its plan."""

    captions = ("summary",)
    only_talks = True

    to: str
    message: str | dict[str, Any]

    def access(self) -> Access:
        return Access("SendMessage", "nothing", self.to)

    def title(self) -> str:
        return f"→ {self.to}: {self.message}"

    def preview(self, workspace: Workspace) -> str:
        return self.title()

    def run(self, workspace: Workspace) -> str:
        actor = workspace.actor
        message = _as_order(self.message)
        if isinstance(message, dict):
            return self._give_order(actor, message)
        if self.to == "*":
            return " ".join(["Sent.", *actor.send_all(message)])
        return " ".join(["Sent.", *actor.send(self.to, message)])

    def _give_order(self, actor: Actor, order: dict[str, Any]) -> str:
        if order.get("type") == "shutdown_request":
            if self.to.lower() == LEAD:
                raise TeamError("Only the user can end the lead.")
            actor.stop(self.to)
            return f"{self.to} has stopped."
        if order.get("type") == "plan_approval_response":
            response = parse(PlanResponse, order, captions=("type",))
            request_id = str(response.request_id or "")
            approvals.answer_plan_of(actor, self.to, response.approve, response.feedback or "", request_id)
            return f"The plan of {self.to} is {'approved' if response.approve else 'rejected'}."
        raise TeamError(f"A message is text, or an object whose type is {' or '.join(ORDERS)}.")


class PlanResponse(msgspec.Struct):
    approve: bool
    feedback: str | None = None
    request_id: str | int | None = None


def _as_order(message: str | dict[str, Any]) -> str | dict[str, Any]:
    """Models often send an order as its JSON text."""
    if not isinstance(message, str) or not message.startswith("{"):
        return message
    try:
        order = msgspec.json.decode(message, type=dict[str, Any])
    except msgspec.DecodeError:
        return message
    return order if order.get("type") in ORDERS else message


class TaskCreate(Tool):
    """Add a task to the shared board. An idle teammate claims it as soon as nothing blocks it, so give its
    dependencies and any owner here, and a description that stands on its own."""

    captions = ("activeForm",)

    subject: str
    description: str = ""
    blocked_by: list[str | int] = []
    owner: str | None = None
    metadata: dict[str, Any] | None = None

    def access(self) -> Access:
        return Access("TaskCreate", "nothing")

    def title(self) -> str:
        return self.subject

    def run(self, workspace: Workspace) -> str:
        after = list(map(str, self.blocked_by))
        task = Tasks(workspace.actor).create(self.subject, self.description, after, self.owner, self.metadata)
        return f"Task #{task.id} created: {task.subject}"


class TaskUpdate(Tool):
    """Change a task. Status in_progress claims it, completed finishes it, pending gives it back.
    Only the lead can set another member as owner."""

    captions = ("activeForm",)

    task_id: str | int
    status: Literal["pending", "in_progress", "completed", "deleted"] | None = None
    owner: str | None = None
    subject: str | None = None
    description: str | None = None
    add_blocks: list[str | int] = []
    add_blocked_by: list[str | int] = []
    metadata: dict[str, Any] | None = None

    def access(self) -> Access:
        return Access("TaskUpdate", "nothing")

    def title(self) -> str:
        return " ".join(filter(None, [f"#{self.task_id}", self.status, self.owner]))

    def run(self, workspace: Workspace) -> str:
        actor = workspace.actor
        tasks = Tasks(actor)
        task = actor.team.board.get(str(self.task_id))
        if self == TaskUpdate(self.task_id):
            raise TeamError(f"Say what to change: {', '.join(self.__struct_encode_fields__[1:])}.")
        if self.status == "deleted":
            return f"Task #{tasks.remove(task.id).id} deleted."
        task = self._edit(tasks, task)
        for_self = not self.owner or self.owner.lower() in (actor.name.lower(), tasks.name.lower())
        if self.status == "in_progress" and for_self:
            if (task.status, task.owner) != (Status.IN_PROGRESS, tasks.name):
                return describe_claim(actor, tasks.claim(task.id))
            return task_line(actor.team, task)
        return task_line(actor.team, self._hand_on(tasks, task))

    def _edit(self, tasks: Tasks, task: Task) -> Task:
        if self.subject is not None or self.description is not None or self.add_blocked_by or self.metadata:
            after = list(map(str, self.add_blocked_by))
            task = tasks.edit(task.id, self.subject, self.description, after, metadata=self.metadata)
        for dependant in self.add_blocks:
            tasks.edit(str(dependant), after=[task.id])
        return task

    def _hand_on(self, tasks: Tasks, task: Task) -> Task:
        """Apply the owner, and any status but a claim."""
        if self.owner and self.owner != task.owner:
            task = tasks.assign(task.id, self.owner)
        elif self.owner and self.status == "pending":
            task = tasks.assign(task.id, self.owner, restart=True)
        elif self.owner == "" or self.status == "pending":
            task = tasks.release(task.id)
        if self.status == "completed":
            task = tasks.complete(task.id)
        return task


class TaskGet(Tool):
    """Read one task in full."""

    only_talks = True

    task_id: str | int

    def access(self) -> Access:
        return Access("TaskGet", "nothing")

    def title(self) -> str:
        return f"#{self.task_id}"

    def run(self, workspace: Workspace) -> str:
        team = workspace.actor.team
        task = team.board.get(str(self.task_id))
        parts = [task_line(team, task), render_task(task)]
        metadata = {key: value for key, value in task.metadata.items() if key != OUR_KEY}
        if metadata:
            parts.append(f"metadata: {metadata}")
        return clip("\n".join(parts), 100_000)


class TaskList(Tool):
    """List the tasks, and the members with their states."""

    only_talks = True

    def access(self) -> Access:
        return Access("TaskList", "nothing")

    def run(self, workspace: Workspace) -> str:
        team = workspace.actor.team
        return f"{list_tasks(team)}\n{list_members(team)}"


class Agent(Tool, rename=None):
    """Start a teammate in its own pane. It returns at once, and the teammate's report arrives later as a message.
    The teammate sees nothing of this conversation, only the prompt."""

    captions = ("team_name", "run_in_background")  # there is one team, and a teammate always runs by itself

    prompt: Annotated[str, about("A brief that stands alone: the aim, the files it owns, what to report")]
    name: Annotated[str, about("Short, such as security. Letters, digits, - and _")]
    description: str = ""
    subagent_type: Annotated[str | None, about("A role's name")] = None
    model: Annotated[str | None, about("sonnet, opus, haiku or an id. Only if the user asked for one")] = None
    mode: Annotated[str | None, about("plan keeps it read-only until you approve its plan")] = None
    isolation: Literal["worktree"] | None = None
    runtime: Annotated[str | None, about(f"{' or '.join(AGENT_RUNTIMES)}. Only if the user asked for one")] = None

    def access(self) -> Access:
        return Access("Agent", "nothing", self.subagent_type or GENERAL)

    def title(self) -> str:
        return f"{self.name}: {self.description or self.prompt}"

    def preview(self, workspace: Workspace) -> str:
        return f"{self.name}: {self.prompt}"

    def run(self, workspace: Workspace) -> str:
        if self.mode and self.mode not in MODE_NAMES:
            raise TeamError(f"mode is one of {', '.join(MODE_NAMES)}.")
        if self.runtime and self.runtime not in AGENT_RUNTIMES:
            raise TeamError(f"runtime is one of {', '.join(AGENT_RUNTIMES)}.")
        spec = MemberSpec(
            self.name,
            self.subagent_type or None,
            self.prompt,
            runtime=self.runtime or None,
            model=self.model or None,
            mode=MODE_NAMES.get(self.mode or ""),
            worktree=bool(self.isolation),
        )
        return " ".join(workspace.actor.add(spec, wait=False))
