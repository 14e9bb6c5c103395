"""Carrying work from one member's worktree to another's, along the board's dependencies."""

from pathlib import Path

from tmuxteam.store.board import Task
from tmuxteam.store.team import Team


def commit_all(folder: Path | str, author: str, message: str) -> str:
    """Commit whatever is uncommitted in a worktree, and return its head."""
    from tmuxteam.base.git import GitError, git

    if git(folder, "ls-files", "--unmerged"):
        raise GitError(f"{folder} has unresolved conflicts. Resolve them and `git add` the files first.")
    if git(folder, "status", "--porcelain"):
        git(folder, "add", "--all")
        git(folder, "commit", "--quiet", "--message", message, author=author)
    return git(folder, "rev-parse", "HEAD")


def merge_commit(folder: Path | str, commit: str, author: str, message: str) -> list[str]:
    """Merge, or leave the folder as it was and return the files that conflict."""
    from tmuxteam.base.git import GitError, git

    try:
        git(folder, "merge", "--ff", "--no-edit", "--message", message, commit, author=author)
    except GitError:
        if not (files := git(folder, "diff", "--name-only", "--diff-filter=U").splitlines()):
            raise
        git(folder, "merge", "--abort")
        return files
    return []


def hand_over(team: Team, owner: str, task: Task) -> str | None:
    """Commit a finished task's work, if it was done in a worktree."""
    if (member := team.roster().find(owner)) and member.worktree:
        return commit_all(member.worktree.path, owner, f"Task {task.id}: {task.subject[:200]}")
    return None


def _sources(team: Team, task: Task) -> list[Task]:
    """Its dependencies, and behind each that left no commit, that one's own."""
    found: dict[str, Task] = {}
    queue = list(task.blocked_by)
    while queue:
        if (task_id := queue.pop(0)) not in found and (earlier := team.board.find(task_id)):
            found[task_id] = earlier
            queue += [] if earlier.ours.get("commit") else earlier.blocked_by
    return list(found.values())


def take_over(team: Team, name: str, task: Task) -> list[str]:
    """Bring the work that a task depends on into its owner's worktree. Returns what the owner must know."""
    if not task.blocked_by:
        return []
    from tmuxteam.base.git import GitError, git

    roster = team.roster()
    if not any(member.worktree for member in roster.members):
        return []
    mine = member.worktree if (member := roster.find(name)) else None
    notes = []
    for earlier in _sources(team, task):
        commit = earlier.ours.get("commit")
        work = f"The work of task #{earlier.id} by {earlier.owner}"
        if mine and earlier.owner != name:
            try:
                if not commit:  # done in the shared checkout, where only the user commits
                    commit = git(team.config.project, "rev-parse", "HEAD")
                    if git(team.config.project, "status", "--porcelain"):
                        notes.append(f"{work} may be uncommitted in {team.config.project}. If so, you do not have it.")
                commit_all(mine.path, name, f"Work before task {task.id}")
                if files := merge_commit(mine.path, commit, name, f"Take over task {earlier.id}"):
                    notes.append(f"{work} conflicts with yours in {', '.join(files)}. First run `git merge {commit}`.")
            except GitError as error:
                notes.append(f"{work} is not in your worktree: {error} First run `git merge {commit}`.")
        elif commit and not mine and (author := roster.find(earlier.owner or "")) and author.worktree:
            notes.append(f"{work} is in {author.worktree.path}, and reaches this checkout with `tmuxteam merge`.")
    return notes
