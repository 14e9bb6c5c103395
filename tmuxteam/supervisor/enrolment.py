"""Putting members on a team's roster, with their worktrees, roles and briefs, and taking them off again."""

import os
import time
import uuid

from tmuxteam.base.errors import TeamError
from tmuxteam.base.files import save
from tmuxteam.launch.resolve import ResolvedMember, check_room
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.team.actor import notify
from tmuxteam.team.tasks import free_tasks_of
from tmuxteam.worktrees.creation import assign
from tmuxteam.worktrees.removal import remove_spent


def enrol(team: Team, newcomers: list[ResolvedMember]) -> None:
    for each in newcomers:
        member = each.member
        member.agent_id = f"{member.name}@{team.name}"
        member.session_id = str(uuid.uuid4())
        member.joined_at = int(time.time() * 1000)
        if each.worktree:
            assign(team, member, each.setup)
        if each.role.name:
            save(team.file_of(member.name, "role.json"), each.role)
        if each.brief:
            team.post(each.brief)
    with team.edit_roster() as roster:
        for each in newcomers:
            check_room(roster.members)  # another may have joined since this one was resolved
            roster.members.append(each.member)
        save(team.folder / "roster.json", roster)


def mention_worktrees(error: BaseException, failed: list[ResolvedMember]) -> None:
    """Raise the error anew if members that failed to start left work, since no record of them remains."""
    worktrees = [each.member.worktree for each in failed if each.member.worktree]
    left = [
        f"The worktree {each.path} is kept, with its branch {each.branch}: something was written there."
        for each in worktrees
        if os.path.exists(each.path)
    ]
    if left and isinstance(error, TeamError):
        raise TeamError("\n".join([str(error), *left])) from None


def unenrol(team: Team, member: Member) -> None:
    """Undo an addition that failed."""
    recorded = team.roster().find(member.name)
    if recorded:
        remove_spent(team, [recorded])
    with team.edit_roster() as roster:
        roster.members = [other for other in roster.members if other.name != member.name]
        save(team.folder / "roster.json", roster)
    free_tasks_of(team, member.name)
    senders = {message.sender for message, _ in team.mailbox(member.name).unread() if message.kind == "message"}
    for sender in sorted(senders):
        notify(team, sender, f"Your mail to {member.name} was not delivered, since it failed to start.")
    for folder in ("mail", "members"):
        for path in team.folder.glob(f"{folder}/{member.name}.*"):
            if path.is_file():
                path.unlink()
