"""Putting members on a team's roster, with their worktrees, roles and briefs, and taking them off again."""

import time
import uuid

from tmuxteam.base.files import save
from tmuxteam.launch.resolve import ResolvedMember, check_room
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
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


def unenrol(team: Team, member: Member) -> None:
    """Undo an addition that failed."""
    recorded = team.roster().find(member.name)
    if recorded:
        remove_spent(team, [recorded])
    with team.edit_roster() as roster:
        roster.members = [other for other in roster.members if other.name != member.name]
        save(team.folder / "roster.json", roster)
    free_tasks_of(team, member.name)
    for folder in ("mail", "members"):
        for path in team.folder.glob(f"{folder}/{member.name}.*"):
            if path.is_file():
                path.unlink()
