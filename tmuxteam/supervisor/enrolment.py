"""Putting members on a team's roster, with their worktrees, roles and briefs, and taking them off again."""

import time
import uuid
from contextlib import ExitStack

from tmuxteam.base.files import save
from tmuxteam.launch.resolve import ResolvedMember, check_room
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.team import worktrees
from tmuxteam.team.tasks import free_tasks_of


def enrol(team: Team, newcomers: list[ResolvedMember]) -> None:
    with ExitStack() as undo:
        for each in newcomers:
            member = each.member
            member.agent_id = f"{member.name}@{team.name}"
            member.session_id = str(uuid.uuid4())
            member.joined_at = int(time.time() * 1000)
            if each.worktree:
                worktrees.create(team, member)
                undo.callback(worktrees.remove_if_spent, team, member)
            if each.role.name:
                save(team.file_of(member.name, "role.json"), each.role)
            if each.brief:
                team.post(each.brief)
        with team.edit_roster() as roster:
            for each in newcomers:
                check_room(roster.members)  # another may have joined since this one was resolved
                roster.members.append(each.member)
            save(team.folder / "roster.json", roster)
        undo.pop_all()


def unenrol(team: Team, member: Member) -> None:
    """Undo an addition that failed."""
    with team.edit_roster() as roster:
        roster.members = [other for other in roster.members if other.name != member.name]
        save(team.folder / "roster.json", roster)
    free_tasks_of(team, member.name)
    worktrees.remove_if_spent(team, member)
    for folder in ("mail", "members"):
        for path in team.folder.glob(f"{folder}/{member.name}.*"):
            if path.is_file():
                path.unlink()
