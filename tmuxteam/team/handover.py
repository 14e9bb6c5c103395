"""Carry work from one member's worktree to another's, along the board's dependencies."""

from pathlib import Path

from tmuxteam.base.git import GitError, git
from tmuxteam.store.board import Task
from tmuxteam.store.roster import Worktree
from tmuxteam.store.team import Team


def commit_all(folder: Path | str, author: str, message: str) -> str:
    """Commit whatever is uncommitted in a worktree, and return its head."""
    if git(folder, "ls-files", "--unmerged"):
        raise GitError(f"{folder} has unresolved conflicts. Resolve them and `git add` the files first.")
    if git(folder, "status", "--porcelain"):
        git(folder, "add", "--all")
        git(folder, "commit", "--quiet", "--message", message, author=author)
    return git(folder, "rev-parse", "HEAD")


def merge_commit(folder: Path | str, commit: str, author: str, message: str) -> list[str]:
    """Merge, or leave the folder as it was and return the files that conflict."""
    try:
        git(folder, "merge", "--ff", "--no-edit", "--message", message, commit, author=author)
    except GitError:
        files = git(folder, "diff", "--name-only", "--diff-filter=U").splitlines()
        if not files:
            raise
        git(folder, "merge", "--abort")
        return files
    return []


def hand_over(team: Team, owner: str, task: Task) -> str | None:
    """Commit a finished task's work, if it was done in a worktree."""
    member = team.roster().find(owner)
    if member and member.worktree:
        return commit_all(member.worktree.path, owner, f"Task {task.id}: {task.subject[:200]}")
    return None


def _sources(team: Team, task: Task) -> list[Task]:
    """A task's dependencies, and also the dependencies of each one that left no commit."""
    found: dict[str, Task] = {}
    queue = list(task.blocked_by)
    while queue:
        task_id = queue.pop(0)
        if task_id in found:
            continue
        earlier = team.board.find(task_id)
        if earlier:
            found[task_id] = earlier
            if not earlier.ours.get("commit"):
                queue += earlier.blocked_by
    return list(found.values())


def take_over(team: Team, name: str, task: Task) -> list[str]:
    """Bring the work that a task depends on into its owner's worktree. Returns what the owner must know."""
    if not task.blocked_by:
        return []
    roster = team.roster()
    if not any(member.worktree for member in roster.members):
        return []
    member = roster.find(name)
    notes = []
    for earlier in _sources(team, task):
        if member and member.worktree:
            if earlier.owner != name:
                notes += _merge_work(team, name, member.worktree, task, earlier)
        elif earlier.ours.get("commit"):
            author = roster.find(earlier.owner or "")
            if author and author.worktree:
                where = author.worktree.path
                notes.append(f"{_work_of(earlier)} is in {where}, and reaches this checkout with `tmuxteam merge`.")
    return notes


def _merge_work(team: Team, name: str, worktree: Worktree, task: Task, earlier: Task) -> list[str]:
    project = team.config.project
    commit = earlier.ours.get("commit")
    work = _work_of(earlier)
    notes = []
    try:
        if not commit:  # it was done in the shared checkout, where only the user commits
            commit = git(project, "rev-parse", "HEAD")
            if git(project, "status", "--porcelain"):
                notes.append(f"{work} may be uncommitted in {project}. If so, you do not have it.")
        commit_all(worktree.path, name, f"Work before task {task.id}")
        conflicts = merge_commit(worktree.path, commit, name, f"Take over task {earlier.id}")
        if conflicts:
            notes.append(f"{work} conflicts with yours in {', '.join(conflicts)}. First run `git merge {commit}`.")
    except GitError as error:
        notes.append(f"{work} is not in your worktree: {error} First run `git merge {commit}`.")
    return notes


def _work_of(task: Task) -> str:
    return f"The work of task #{task.id} by {task.owner}"
