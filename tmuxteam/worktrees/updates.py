"""Commit a member's work, and bring other work into its worktree."""

import os
import time
from typing import Literal, NamedTuple

from tmuxteam.base.errors import TeamError
from tmuxteam.base.git import PLAIN_MERGE, GitError, git, git_paths, made_up_identity, run_git
from tmuxteam.base.text import some
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.worktrees import submodules
from tmuxteam.worktrees.checkouts import (
    checkouts_of,
    git_folder,
    in_the_way,
    merge_settings,
    operation_in,
    rehearse_checkout,
    target_tip,
)
from tmuxteam.worktrees.commits import changed_paths, commits_in, existing, holds, make_commit, merge_trees, tree_of
from tmuxteam.worktrees.furnishings import Furnishings
from tmuxteam.worktrees.history import History, record_given
from tmuxteam.worktrees.lines import Line, LineConflict, Partial, counterpart_of, merge_lines
from tmuxteam.worktrees.snapshots import Snapshot, take_snapshot, worktree_lock

# What to do when work does not merge: change nothing, or leave the conflicts marked in the files.
OnConflict = Literal["leave", "mark"]


class Update(NamedTuple):
    state: Literal["current", "updated", "conflict", "blocked"]  # blocked: uncommitted files are in the way
    files: list[str]  # those that changed, conflict or are in the way
    commit: str  # what `git merge` would need in order to do it by hand


def commit_work(team: Team, member: Member, message: str) -> Snapshot:
    """Commit whatever is uncommitted, on the member's own word. That also concludes a merge that it has resolved."""
    with worktree_lock(team, member.name):
        snapshot = take_snapshot(team, member, message, time.time())
        unresolved = snapshot.unresolved()
        if unresolved:
            raise TeamError(
                f"The worktree of {member.name} has unresolved conflicts in {some(unresolved)}. "
                "Edit the markers away. A file that has none must be written anew, deleted, or kept with `git add`."
            )
        if snapshot.operation not in ("", "merge"):
            raise TeamError(f"The worktree of {member.name} is in a {snapshot.operation}. Finish or abort that.")
        snapshot.keep()
    return snapshot


class Updater:
    """Changes one member's worktree. Uncommitted work is committed only if it is in the way, and that is allowed."""

    def __init__(self, team: Team, member: Member) -> None:
        assert member.worktree
        self._team = team
        self._member = member
        self._worktree = member.worktree
        self._folder = member.worktree.path
        self._history = History(team)

    @property
    def target_name(self) -> str:
        return self._worktree.target or "the main checkout"

    def lacks_merged_work(self) -> bool:
        history = self._history
        if not history.landings:
            return False
        landed = history.landings_in([target_tip(history.project, self._worktree)])
        return bool(landed) and not holds(self._folder, ["HEAD"], landed[-1].commit)

    def take_target(self, on_conflict: OnConflict = "leave", may_commit: bool = False) -> Update:
        """Bring in what the target branch has gained, and take out what the user has dropped from it."""
        history = self._history
        if not self._worktree.target and operation_in(git_folder(history.project)):
            raise TeamError(f"{history.project} is in the middle of a {operation_in(git_folder(history.project))}.")
        onto = target_tip(history.project, self._worktree)
        with worktree_lock(self._team, self._member.name):
            snapshot = self._snapshot()
            head = snapshot.head
            if head == onto:
                return Update("current", [], onto)
            record_given(self._team, onto)
            lines = history.new_lines(self._member, [head], [onto])
            # A landing that the user has rebased stays in its history, since they may yet drop the copy.
            rebased = set(commits_in(self._folder, [head], [onto])) & {each.commit for each in history.landings}
            if not lines and not rebased and history.is_spent(self._member, [head]):
                moved = self._move(head, onto, onto)
                if moved.state == "updated":
                    return moved
            counterpart = self._counterpart(head, lines, onto)
            record_given(self._team, counterpart)
            update = self._merge(snapshot, counterpart, f"Merge {self.target_name}", onto, may_commit)
            return self._marked(update, on_conflict)

    def _counterpart(self, head: str, lines: list[Line], onto: str) -> str:
        """If the user has undone a merge of the member's own work, the worktree keeps that work."""
        history = self._history
        with_undone = merge_lines(history.project, [line for line in lines if line.is_undone], Partial.at(onto))
        if isinstance(with_undone, LineConflict):
            return counterpart_of(history.project, history.whole_line(head, lines, onto), Partial.at(onto))
        return counterpart_of(history.project, history.settled_line(head, onto), with_undone)

    def take_work(self, commit: str, message: str, on_conflict: OnConflict = "leave") -> Update:
        """Bring in another member's commit, unless its work is here already."""
        with worktree_lock(self._team, self._member.name):
            snapshot = self._snapshot()
            landed = self._history.landed_in([snapshot.head])
            # Git prunes a teammate's commit only after its squash has landed and its branch has gone.
            if not existing(self._folder, [commit]) or holds(self._folder, [snapshot.head, *landed], commit):
                return Update("current", [], commit)
            came_as_squash = (
                counterpart_of(self._history.project, Line(commit, landed), Partial.at(snapshot.head)) != snapshot.head
            )
            if came_as_squash:  # a part of it
                git(self._folder, "update-ref", "HEAD", self._history.bridged(snapshot.head), snapshot.head)
                snapshot = self._snapshot()
            return self._marked(self._merge(snapshot, commit, message, commit, may_commit=True), on_conflict)

    def _snapshot(self) -> Snapshot:
        snapshot = take_snapshot(self._team, self._member)
        if snapshot.operation or snapshot.unmerged:
            what = snapshot.operation or "merge"
            raise TeamError(f"The worktree of {self._member.name} is in the middle of a {what}.")
        return snapshot

    def _merge(self, snapshot: Snapshot, incoming: str, message: str, source: str, may_commit: bool) -> Update:
        """`source` is the commit that `incoming` stands in for."""
        update = self._merge_onto(snapshot.head, incoming, message, source)
        if update.state in ("current", "updated") or not (may_commit and snapshot.is_dirty):
            return update
        merged = merge_trees(self._folder, snapshot.commit, incoming)
        if merged.conflicts:
            return Update("conflict", merged.conflicts, incoming)
        snapshot.keep()
        return self._merge_onto(snapshot.commit, incoming, message, source)

    def _merge_onto(self, head: str, incoming: str, message: str, source: str) -> Update:
        folder = self._folder
        merged = merge_trees(folder, head, incoming)
        if merged.conflicts:
            return Update("conflict", merged.conflicts, incoming)
        if holds(folder, [head], source) and merged.tree == tree_of(folder, head):
            return Update("current", [], incoming)
        if holds(folder, [incoming], head):
            return self._move(head, incoming, incoming)
        commit = make_commit(folder, merged.tree, [head, incoming], message, self._member.name, time.time())
        return self._move(head, commit, incoming)

    def _move(self, head: str, commit: str, incoming: str) -> Update:
        blocking = self._clear_the_way(head, commit)
        if blocking:
            return Update("blocked", blocking, incoming)
        rehearse_checkout(self._folder, head, commit)
        git(self._folder, "update-index", "-q", "--refresh", may_be_no=True)
        git(self._folder, "reset", "--quiet", "--keep", commit)
        submodules.fill(checkouts_of(self._team), self._folder)
        return Update("updated", changed_paths(self._folder, head, commit), incoming)

    def _clear_the_way(self, head: str, commit: str) -> list[str]:
        """A furnishing gives way to an incoming file. Returns the member's own files that are in the way, if any."""
        furnishings = Furnishings(self._team, self._member.name, self._folder)
        blocking = in_the_way(self._folder, head, commit)
        own = [path for path in blocking if path not in furnishings]
        if not own:
            for path in blocking:
                os.unlink(f"{self._folder}/{path}")
        return own

    def _marked(self, update: Update, on_conflict: OnConflict) -> Update:
        if update.state != "conflict" or on_conflict == "leave":
            return update
        folder = self._folder
        snapshot = self._snapshot()
        snapshot.keep()
        blocking = self._clear_the_way(snapshot.commit, merge_trees(folder, snapshot.commit, update.commit).tree)
        if blocking:
            return Update("blocked", blocking, update.commit)
        options = ("--no-ff", "--no-commit", "--no-gpg-sign", update.commit)
        env = made_up_identity(self._member.name)
        done = run_git(folder, *PLAIN_MERGE, *options, env=env, settings=merge_settings(folder))
        if done.code and not git_paths(folder, "ls-files", "--unmerged"):
            raise GitError(f"git merge failed in {folder}: {(done.stderr or done.stdout).strip()}")
        return update
