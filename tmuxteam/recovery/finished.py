"""Knowing when a team has nothing left to do."""

from tmuxteam.base.errors import TeamError
from tmuxteam.base.terms import LEAD, State, TeamState
from tmuxteam.model.spending import Spending
from tmuxteam.recovery.health import judge
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.team import approvals
from tmuxteam.team.actor import Actor
from tmuxteam.team.tasks import Tasks


def is_finished(team: Team) -> bool:
    """Whether nobody has work or mail left. Raises if the team can never get there by itself."""
    state, evidence = judge(team)
    if state == TeamState.ENDED:
        return True
    if state != TeamState.RUNNING:
        raise TeamError(f"Team {team.name} cannot finish: {evidence}.")
    before = team.roster().members
    if any(member.state == State.WAITING for member in before):
        _check_waiting(team)
    # A member says that it is working before it marks mail read or claims a task. So if two looks at the roster
    # agree, nothing slipped between them.
    if any(_has_work(team, member) for member in before) or team.roster().members != before:
        return False
    lead = team.roster().lead
    if lead and lead.state == State.FAILED:
        raise TeamError(f"The lead failed: {lead.detail}")
    return True


def _check_waiting(team: Team) -> None:
    """Raise if a member waits for something that will never come."""
    reason = Spending(team).exceeded()
    if reason:
        raise TeamError(reason)
    lead = team.roster().lead
    if lead and not lead.traits.is_agent and lead.state == State.IDLE:  # a program has no turn's end to do this at
        approvals.pass_plans_to_user(team)
    for request in team.requests.read().open:
        if request.passed_on and approvals.is_unattended(team):
            raise TeamError(
                f"The lead gave no verdict on the plan of {request.sender}, and nobody is there to ask. "
                f"Go on with `tmuxteam resume`, then `tmuxteam approve {request.id}`."
            )


def _has_work(team: Team, member: Member) -> bool:
    if member.state.gone:
        return False
    tasks = Tasks(Actor(team, member.name))
    if not member.traits.is_agent and member.name != LEAD and team.config.has_lead:
        # Nothing tells a busy program from one that only stays up, so the lead does not wait for one with no task.
        return bool(tasks.in_progress()) or any(map(team.board.is_ready, team.board.open(member.name)))
    if member.state not in (State.IDLE, State.FAILED) or team.mailbox(member.name).has_unread():
        return True
    return member.state == State.IDLE and member.picks_up_tasks and tasks.next_to_pick_up() is not None
