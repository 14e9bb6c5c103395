"""Asking for a permission or a plan's approval, and answering."""

from collections.abc import Callable

from tmuxteam.base.errors import TeamError
from tmuxteam.base.interrupts import interruptible
from tmuxteam.base.terms import LEAD, SYSTEM, Mode, State, check_size
from tmuxteam.base.text import one_line
from tmuxteam.base.wire import Attended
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
        earlier = next((old for old in queue.requests if (old.sender, old.call, old.body) == same), None)
        if earlier:
            request = earlier
        else:
            queue.last_id += 1
            request.id = str(queue.last_id)
            queue.requests = [other for other in queue.requests if other.sender != request.sender] + [request]
    if not earlier:
        team.log(request.sender, "request", request.title, request.id)
    team.wake(wakeups.REQUESTS)
    if request.for_lead and not (earlier and team.mailbox(LEAD).holds(_notice_id(request))):
        text = (
            f"{request.sender} asks you to approve this plan (request_id: {request.id}). Judge it against the user's "
            f"criteria, if any were given, and answer with SendMessage and a plan_approval_response.\n\n{request.body}"
        )
        team.post(Message(request.sender, LEAD, text, "notice", id=_notice_id(request)))
    return request


def _notice_id(request: Request) -> str:
    return f"plan-{request.id}"


def await_verdict(team: Team, request: Request, overruled: Callable[[], Verdict | None] | None = None) -> Verdict:
    """Wait for the answer to a request. `overruled` can give one that goes before a person's."""
    name = request.sender
    is_member = team.roster().find(name) is not None
    with team.listen(name) as listener:
        if is_member:
            team.set_state(name, State.WAITING, f"request {request.id}: {one_line(request.title, 60)}")
        while True:
            verdict = _verdict_on(team, request.id)
            if overruled:
                verdict = overruled() or verdict
            if verdict:
                break
            with interruptible():
                listener.wait()
    withdraw(team, name)
    if is_member:
        team.set_state(name, State.WORKING)
    return verdict


def _verdict_on(team: Team, request_id: str) -> Verdict | None:
    request = next((each for each in team.requests.read().requests if each.id == request_id), None)
    if not request:
        return Verdict(False, SYSTEM, "The request was withdrawn.")
    if request.verdict:
        return request.verdict
    # A plan that the lead left unanswered stays open, and `--wait` fails on it.
    if not request.for_lead and not request.passed_on and is_unattended(team):
        return Verdict(False, SYSTEM, NOBODY)
    return None


def is_unattended(team: Team) -> bool:
    return team.config.unattended and not ask_supervisor(team, Attended()).yes


def withdraw(team: Team, name: str) -> None:
    team.requests.withdraw(name)
    team.wake(wakeups.REQUESTS)


def answer(actor: Actor, request_id: str, approved: bool, reason: str = "", always: bool = False) -> Request:
    team = actor.team
    with team.requests.edit() as queue:
        request = queue.get_open(request_id)
        if not actor.is_person:
            _check_may_answer(actor, request)
        if approved and request.kind == "plan":
            _lift_plan_mode(team, request.sender)
        request.verdict = Verdict(approved, LEAD if actor.stands_in_for_user else actor.name, reason)
        if approved and always and request.grant:
            queue.grants.append(request.grant)
            for other in queue.open:
                if other.grant == request.grant:
                    other.verdict = request.verdict
    team.wake(wakeups.REQUESTS)
    for other in queue.requests:
        if other.verdict:
            team.wake(other.sender)
    outcome = "approved" if approved else "denied"
    team.log(actor.name, "note", f"{outcome} request {request.id} of {request.sender}. {reason}".strip())
    return request


def _check_may_answer(actor: Actor, request: Request) -> None:
    if not (actor.leads and request.kind == "plan" and may_judge_plan(actor.team, request.sender)):
        raise TeamError(f"Request {request.id} is not yours to answer: only the user can grant that.")


def _lift_plan_mode(team: Team, name: str) -> None:
    with team.edit_member(name) as member:
        member.plan_mode_required = False
        if member.mode == Mode.PLAN:
            member.mode = Mode.DEFAULT


def may_judge_plan(team: Team, author: str) -> bool:
    """Whether a lead may. Only the user can lift plan mode itself, and a lead that is read-only can free nobody."""
    roster = team.roster()
    if author == LEAD or roster.get(author).mode == Mode.PLAN:
        return False
    return roster.lead is None or roster.lead.acting_mode != Mode.PLAN


def answer_plan_of(actor: Actor, name: str, approved: bool, feedback: str, request_id: str = "") -> Request:
    sender = actor.team.roster().get(name).name
    for request in actor.team.requests.read().open:
        if request.sender != sender or request.kind != "plan":
            continue
        if request_id and request_id != request.id:
            raise TeamError(
                f"The plan of {sender} that waits is request {request.id}, not {request_id}. Judge that one."
            )
        return answer(actor, request.id, approved, feedback)
    raise TeamError(f"{sender} has no plan waiting for an answer.")


def submit_plan(team: Team, name: str, plan: str, call: str) -> tuple[bool, str]:
    """Wait for the verdict on a plan. Returns whether it passed, and what to tell its author."""
    for_lead = team.config.has_lead and may_judge_plan(team, name)
    request = Request(name, "plan", "approve a plan", check_size(plan, "plan"), call, for_lead=for_lead)
    verdict = await_verdict(team, file_request(team, request))
    if verdict.approved:
        return True, f"{verdict.by} approved your plan. Carry it out now. {verdict.reason}".strip()
    if verdict.by == SYSTEM:
        return False, verdict.reason
    reason = verdict.reason or "no reason given"
    return False, f"{verdict.by} rejected your plan: {reason}\nRevise it and submit it again."


def plans_heard_by_lead(team: Team, cursor: int = 0) -> list[Request]:
    """The plans that wait for a lead which has already read them."""
    waiting = [request for request in team.requests.read().open if request.for_lead]
    if not waiting:
        return []
    mailbox = team.mailbox(LEAD)
    cursor = max(cursor, mailbox.cursor)
    heard = {message.id for message, end in mailbox.journal.read() if end <= cursor}
    return [request for request in waiting if _notice_id(request) in heard]


def pass_plans_to_user(team: Team, cursor: int = 0) -> None:
    """Call this when the lead's turn is over. Nothing would wake it again for a plan that it left unanswered."""
    ids = {request.id for request in plans_heard_by_lead(team, cursor)}
    if not ids:
        return
    with team.requests.edit() as queue:
        for request in queue.open:
            if request.id in ids:
                request.for_lead = False
                request.passed_on = True
    team.wake(wakeups.REQUESTS)
    team.log(LEAD, "note", f"The lead gave no verdict, so request {', '.join(sorted(ids))} waits for the user.")
