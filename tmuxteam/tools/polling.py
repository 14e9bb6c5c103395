"""Tools for an MCP client that nothing can wake, so that it can fetch its mail and its next task."""

import time
from typing import Annotated

from tmuxteam.permissions.policy import Access
from tmuxteam.store.mailbox import Message
from tmuxteam.team.approvals import may_judge_plan
from tmuxteam.team.envelopes import render_mail, wrap
from tmuxteam.team.tasks import Tasks
from tmuxteam.team.turns import describe_claim, next_mail
from tmuxteam.tools.base import Tool, Workspace, about

LONGEST_WAIT = 600
RECEIPT_SECONDS = 2


class TaskClaim(Tool):
    """Claim the next free task."""

    def access(self) -> Access:
        return Access("TaskClaim", "nothing")

    def run(self, workspace: Workspace) -> str:
        task = Tasks(workspace.actor).claim_next()
        if not task:
            return "No task is free."
        return describe_claim(workspace.actor, task)


class Inbox(Tool):
    """Read your unread mail. Teammates' reports arrive here, so call it with a wait while they work."""

    wait: Annotated[float, about("Seconds to wait for mail if there is none")] = 0

    def access(self) -> Access:
        return Access("Inbox", "nothing")

    def run(self, workspace: Workspace) -> str:
        actor = workspace.actor

        def has_new_request() -> bool:
            return bool(_open_requests(workspace).keys() - workspace.mentioned)

        actor.await_mail(min(self.wait, LONGEST_WAIT), or_until=has_new_request)
        mail = _take_mail(workspace)
        parts = [render_mail(message, name_the_user=True) for message in mail]
        if mail:
            parts.append(f"[up to message {mail[-1].id}]")
        requests = _open_requests(workspace)
        workspace.mentioned.update(requests)
        return "\n\n".join([*parts, *requests.values()]) or "No mail."


def _take_mail(workspace: Workspace) -> list[Message]:
    """The server marks it read once it has written the last message's id to the client."""
    mailbox = workspace.actor.team.mailbox(workspace.actor.name)
    deadline = time.monotonic() + RECEIPT_SECONDS
    while True:
        with mailbox.reading():
            # Another call's mail may be on its way. If it never arrives, that call was cancelled, and we take it.
            if not workspace.receipts or time.monotonic() > deadline:
                workspace.receipts.clear()
                mail, cursor = next_mail(mailbox)
                if mail:
                    workspace.receipts[mail[-1].id] = cursor
                return mail
        time.sleep(0.01)


def _open_requests(workspace: Workspace) -> dict[str, str]:
    """A client that leads in the user's place judges the plans, and can only pass on the other questions."""
    team = workspace.actor.team
    if team.config.has_lead or not workspace.actor.leads:
        return {}
    found = {}
    for request in team.requests.read().open:
        if request.kind == "plan" and may_judge_plan(team, request.sender):
            plan = wrap(request.sender, request.body, "plan")
            found[request.id] = f"{request.sender} waits for your plan_approval_response to this plan:\n{plan}"
        else:
            found[request.id] = (
                f"{request.sender} waits for the user to allow {request.title}. "
                f"Tell the user: `tmuxteam approve {request.id}`."
            )
    return found
