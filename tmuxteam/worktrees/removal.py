"""Remove a worktree and its branch, but only with proof that nothing is lost."""

import os
import shutil
import stat
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from tmuxteam.base import paths
from tmuxteam.base.errors import EXPECTED, TeamError, explain
from tmuxteam.base.files import locked
from tmuxteam.base.git import git, run_git
from tmuxteam.base.logs import logged
from tmuxteam.base.text import some
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.worktrees.checkouts import OUR_BRANCHES, git_folder
from tmuxteam.worktrees.commits import branch_tip
from tmuxteam.worktrees.furnishings import Furnishings
from tmuxteam.worktrees.history import History
from tmuxteam.worktrees.snapshots import LOCK_SECONDS, unfinished_marker, worktree_lock
from tmuxteam.worktrees.work import Work, read_work, side_by_side, spans

NEW_BRANCH = "new branch"  # in the marker of an unfinished worktree, if its branch was made with it
HOW_TO_LAND = "See it with `tmuxteam diff --team {0}`, and land it with `tmuxteam merge --team {0}`."


def register_lock(team: Team) -> AbstractContextManager[None]:
    """Git reads all its worktrees when it adds or removes one, and fails on one that is half written."""
    return locked(team.folder / "worktrees.lock", LOCK_SECONDS)


def scratch_lock(team: Team) -> AbstractContextManager[None]:
    """Held by a `merge` for as long as it uses the scratch checkout."""
    return locked(team.folder / "merge.lock", 0)


def scratch_folder(team: Team) -> Path:
    return paths.worktree_folders(team.root, team.name)[0] / "_merge"  # no member can have this name


def scratch_branches(team: Team) -> str:
    return f"{OUR_BRANCHES}{team.name}/_merge/"


def _what_it_has(team: Team, history: History, work: Work) -> str:
    """What would be lost with a member's worktree and branch, or "" if nothing would."""
    snapshot = work.snapshot
    if snapshot and snapshot.operation:
        return f"a {snapshot.operation} under way"
    if work.is_dirty:
        return "uncommitted changes"
    if not history.is_spent(work.member, work.tips):
        return "unmerged commits" if spans(history, work) else "commits that no branch of yours holds"
    if not snapshot:
        return ""
    if snapshot.left_out:
        return f"work that cannot be committed. {' '.join(snapshot.left_out).removesuffix('.')}"
    ignored = Furnishings(team, work.name, snapshot.folder).ignored_work()
    if ignored:
        return f"files that git ignores: {some(ignored, 3)}"
    if (git_folder(snapshot.folder) / "locked").exists():
        return "a lock from `git worktree lock`"
    return ""


def _why_kept(team: Team, member: Member) -> str:
    assert member.worktree
    try:
        return _what_it_has(team, History(team), read_work(team, member))
    except EXPECTED as error:
        if not os.path.exists(member.worktree.path) and not os.path.exists(f"{team.config.project}/.git"):
            return ""
        return f"an unknown state ({explain(error)})"


def kept(team: Team, after_removal: bool = False) -> list[str]:
    """A sentence for each worktree that may not be removed, and how to land what is in them."""
    notes = []
    can_land = False
    for member in team.roster().members:
        worktree = member.worktree
        if not worktree:
            continue
        what = _why_kept(team, member)
        can_land = can_land or what in ("uncommitted changes", "unmerged commits")
        if what and os.path.exists(worktree.path):
            notes.append(f"The worktree of {member.name} is kept, at {worktree.path}: it has {what}.")
        elif what:
            notes.append(f"The branch {worktree.branch} is kept: it has {what}.")
        elif after_removal and os.path.exists(worktree.path):
            notes.append(f"The worktree {worktree.path} holds no work, but could not be removed. See {team.log_file}.")
    if can_land:
        notes.append(f"That work is not merged. {HOW_TO_LAND.format(team.name)}")
    return notes


def remove_spent(team: Team, members: list[Member]) -> None:
    """Remove the worktrees and branches of members that no longer run, where nothing would be lost."""

    def remove(member: Member) -> None:
        with logged(f"Removing the worktree of {member.name}"), worktree_lock(team, member.name):
            assert member.worktree
            discard_unfinished(team, member)
            if not _why_kept(team, member):
                delete_checkout(team, Path(member.worktree.path))
                _delete_branch(team, member.worktree.branch)

    members = [member for member in members if member.worktree]
    if not members:
        return
    side_by_side(remove, members)
    with suppress(TeamError, OSError), scratch_lock(team):  # a `merge` that was killed leaves its checkout
        delete_scratch(team)


def delete_scratch(team: Team) -> None:
    delete_checkout(team, scratch_folder(team))
    pattern = f"refs/heads/{scratch_branches(team)}"
    for branch in git(team.config.project, "for-each-ref", "--format=%(refname:lstrip=2)", pattern).splitlines():
        _delete_branch(team, branch)


def discard_unfinished(team: Team, member: Member) -> None:
    """Undo the making of a worktree that failed or was cut short. Its member has not run in it."""
    marker = unfinished_marker(team, member.name)
    if not member.worktree or not marker.exists():
        return
    delete_checkout(team, Path(member.worktree.path))
    if marker.read_text() == NEW_BRANCH:
        _delete_branch(team, member.worktree.branch)
    marker.unlink()


def delete_checkout(team: Team, folder: Path) -> None:
    """It is renamed first, so that a kill never leaves a part of it that looks like work."""
    trash = folder.with_name(f".{folder.name}.deleted")
    _delete_tree(trash)
    with register_lock(team):
        if folder.exists():
            folder.rename(trash)
        # This fails if git never registered it. Twice --force also lifts the lock of a `worktree add` that was killed.
        run_git(team.config.project, "worktree", "remove", "--force", "--force", str(folder))
    _delete_tree(trash)
    with suppress(OSError), register_lock(team):
        folder.parent.rmdir()


def _delete_tree(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        return
    for parent, _, _ in os.walk(folder):  # Go, for one, makes its caches read-only
        os.chmod(parent, stat.S_IRWXU)
    shutil.rmtree(folder)


def _delete_branch(team: Team, branch: str) -> None:
    """Git refuses if the user has it checked out."""
    project = team.config.project
    if os.path.exists(f"{project}/.git") and branch_tip(project, branch):
        with register_lock(team):
            git(project, "branch", "--quiet", "--delete", "--force", branch)
