"""Asking for a permission or a plan's approval, and answering."""

from tmuxteam.base.errors import TeamError
from tmuxteam.base.terms import LEAD, SYSTEM, USER, Mode, State, check_size
from tmuxteam.base.text import one_line
from tmuxteam.store import wakeups
from tmuxteam.store.mailbox import Message
from tmuxteam.store.requests import Request, Verdict
from tmuxteam.store.team import Team
from tmuxteam.team.actor import Actor, ask_supervisor

NOBODY = "Nobody is there to answer: the team runs unattended. Do what you can without it, and say what you needed."


def file_request(team: Team, request: Request) -> Request:
    """Open a request, or find the one that this same call opened before a crash."""
    with team.requests.edit() as queue:
        same = (request.sender, request.call, request.body)
        if earlier := next((old for old in queue.requests if (old.sender, old.call, old.body) == same), None):
            request = earlier
        else:
            queue.last_id += 1
            request.id = str(queue.last_id)
            queue.requests = [other for other in queue.requests if other.sender != request.sender] + [request]
    if not earlier:
        team.log(request.sender, "request", request.title, request.id)
    team.wake(wakeups.REQUESTS)
    notice_id = f"plan-{request.id}"
    if request.for_lead and not (earlier and team.mailbox(LEAD).holds(notice_id)):
        text = (
            f"{request.sender} asks you to approve this plan (request_id: {request.id}). Judge it against the user's "
            f"criteria, if any were given, and answer with SendMessage and a plan_approval_response.\n\n{request.body}"
        )
        team.post(Message(request.sender, LEAD, text, "notice", id=notice_id))
    return request


def await_verdict(team: Team, request: Request) -> Verdict:
    name = request.sender
    with team.listen(name) as listener:
        team.set_state(name, State.WAITING, f"request {request.id}: {one_line(request.title, 60)}")
        while True:
            current = next((other for other in team.requests.read().requests if other.id == request.id), None)
            verdict = current.verdict if current else Verdict(False, SYSTEM, "The request was withdrawn.")
            if not verdict and not request.for_lead and _unattended(team):
                verdict = Verdict(False, SYSTEM, NOBODY)
            if verdict:
                withdraw(team, name)
                team.set_state(name, State.WORKING)
                return verdict
            listener.wait()


def _unattended(team: Team) -> bool:
    from tmuxteam.base.wire import Attended

    return team.config.unattended and not ask_supervisor(team, Attended()).yes


def withdraw(team: Team, name: str) -> None:
    team.requests.withdraw(name)
    team.wake(wakeups.REQUESTS)


def answer(actor: Actor, request_id: str, approved: bool, reason: str = "", always: bool = False) -> Request:
    team = actor.team
    with team.requests.edit() as queue:
        request = queue.get_open(request_id)
        if actor.name != USER and (actor.name != LEAD or not request.for_lead):
            raise TeamError(f"Request {request.id} is not yours to answer: a member cannot grant a permission.")
        if approved and request.kind == "plan":
            with team.edit_member(request.sender) as member:
                member.plan_mode_required = False
                member.mode = Mode.DEFAULT if member.mode == Mode.PLAN else member.mode
        request.verdict = Verdict(approved, actor.name, reason)
        if approved and always and request.grant:
            queue.grants.append(request.grant)
            for twin in queue.open:
                twin.verdict = request.verdict if twin.grant == request.grant else None
    for topic in (wakeups.REQUESTS, *(other.sender for other in queue.requests if other.verdict)):
        team.wake(topic)
    outcome = "approved" if approved else "denied"
    team.log(actor.name, "note", f"{outcome} request {request.id} of {request.sender}. {reason}".strip())
    return request


def answer_plan_of(actor: Actor, name: str, approved: bool, feedback: str) -> Request:
    sender = actor.team.roster().get(name).name
    for request in actor.team.requests.read().open:
        if request.sender == sender and request.kind == "plan":
            return answer(actor, request.id, approved, feedback)
    raise TeamError(f"{sender} has no plan waiting for an answer.")


def submit_plan(team: Team, name: str, plan: str, call: str) -> tuple[bool, str]:
    """Wait for the verdict on a plan. Returns whether it passed, and what to tell its author."""
    member = team.roster().get(name)
    # The lead can lift the plan gate, but only the user can lift plan mode itself.
    for_lead = team.config.has_lead and name != LEAD and member.mode != Mode.PLAN
    request = Request(name, "plan", "approve a plan", check_size(plan, "plan"), call, for_lead=for_lead)
    verdict = await_verdict(team, file_request(team, request))
    if verdict.approved:
        return True, f"{verdict.by} approved your plan. Carry it out now. {verdict.reason}".strip()
    if verdict.by == SYSTEM:
        return False, verdict.reason
    return (
        False,
        f"{verdict.by} rejected your plan: {verdict.reason or 'no reason given'}\nRevise it and submit it again.",
    )
