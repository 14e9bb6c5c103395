"""Bring the user's new commits, or a teammate's, into a worktree, and tell whoever works there."""

from dataclasses import dataclass

from tmuxteam.base.errors import EXPECTED, TeamError, explain
from tmuxteam.base.processes import alive
from tmuxteam.base.text import count, some, valid_unicode
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.team.actor import Actor, notify
from tmuxteam.team.handover import how_to_merge
from tmuxteam.worktrees.commits import branch_tip
from tmuxteam.worktrees.rehearsal import is_busy
from tmuxteam.worktrees.snapshots import is_made
from tmuxteam.worktrees.updates import Update, Updater
from tmuxteam.worktrees.work import read_work, side_by_side, with_worktrees

MOST_LISTED = 50


@dataclass
class Synced:
    name: str
    state: str  # an update's, or "failed"
    files: list[str]
    detail: str

    @property
    def succeeded(self) -> bool:
        return self.state in ("current", "updated")


def sync(actor: Actor, names: list[str]) -> list[Synced]:
    """Bring each target branch into its worktrees, and tell the members. One that fails does not stop the others."""
    team = actor.team
    members = with_worktrees(team, names)
    if [member.name for member in members] != [actor.name]:
        actor.must_lead("sync another member's worktree")

    def attempt(member: Member) -> Synced:
        try:
            return _sync_one(team, member, by_itself=member.name == actor.name)
        except EXPECTED as error:
            return Synced(member.name, "failed", [], f"{member.name} was not synced: {explain(error)}")

    return side_by_side(attempt, members)


def _sync_one(team: Team, member: Member, by_itself: bool) -> Synced:
    name = member.name
    assert member.worktree
    if not is_made(team, member):
        if branch_tip(team.config.project, member.worktree.branch):
            raise TeamError("it has no worktree at the moment. `tmuxteam resume` makes it again.")
        return Synced(name, "current", [], f"{name} has no worktree at the moment. Its next starts up to date.")
    updater = Updater(team, member)
    target = updater.target_name
    update = updater.take_target(may_commit=by_itself or not is_busy(member))
    files = some(update.files, MOST_LISTED)
    if update.state == "current":
        return Synced(name, update.state, [], f"{name} is up to date with {target}.")
    if update.state == "updated":
        detail = f"{name} now has the new commits of {target}: {count(len(update.files), 'file')} changed."
        news = (
            f"The new commits of {target} are now in your worktree. Changed: {files or 'no file'}. "
            "If that does not bear on your work, end your turn without a word."
        )
    else:
        detail = f"{name} was not synced: {target} conflicts with its work in {files}."
        news = f"The new commits of {target} conflict with your work in {files}. {how_to_merge(member, update.commit)}"
    if by_itself:
        return Synced(name, update.state, update.files, news)
    notify(team, name, valid_unicode(news))
    if update.state != "updated":
        detail += " It has been told to resolve that." if alive(member.process) else " It is told when it is resumed."
    return Synced(name, update.state, update.files, detail)


def take_in(actor: Actor, teammate: str | None) -> Update:
    """A member's own merge of the target branch or of a teammate's work, which leaves any conflicts in its files."""
    team = actor.team
    [member] = with_worktrees(team, [actor.name])
    updater = Updater(team, member)
    if not teammate:
        return updater.take_target("mark", may_commit=True)
    [other] = with_worktrees(team, [teammate])
    if other.worktree and other.worktree.refused:
        raise TeamError(f"A TaskCompleted hook has refused the work of {other.name}. Wait until that passes.")
    work = read_work(team, other)
    tips = work.tips
    if work.snapshot and is_busy(other):  # what it has not committed is a draft
        tips = [*tips[:-1], work.snapshot.head]
    for tip in tips:
        update = updater.take_work(tip, f"Merge the work of {other.name}", "mark")
        if update.state != "current":
            return update
    return Update("current", [], "")
