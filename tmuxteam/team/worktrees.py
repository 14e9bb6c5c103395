"""Create, merge and remove each member's own git worktree and branch."""

import re
import tempfile
from contextlib import suppress
from pathlib import Path

from tmuxteam.base import paths
from tmuxteam.base.errors import TeamError
from tmuxteam.base.git import GitError, git
from tmuxteam.base.terms import State
from tmuxteam.store.events import Event
from tmuxteam.store.roster import Member, Worktree
from tmuxteam.store.team import Team
from tmuxteam.team.handover import commit_all, merge_commit

# Tools make these ignored files again, so they are no reason to keep a worktree.
REBUILT = re.compile(r"(^|/)(__pycache__|node_modules|\.venv|\.tox|\.\w+_cache)/|\.pyc$|\.DS_Store$")


def check_possible(project: str, cwd: str) -> list[str]:
    """Raises if the project cannot have worktrees. Returns what the user should know."""
    try:
        git(project, "rev-parse", "--verify", "HEAD")
    except (GitError, FileNotFoundError):
        raise TeamError(f"A worktree needs git and a repository with a commit, and {project} is not one.") from None
    if not Path(cwd).is_relative_to(project):
        raise TeamError(f"{cwd} is outside the repository, so it cannot be in a worktree.")
    if git(project, "status", "--porcelain"):
        return ["Worktrees start from the last commit, without your uncommitted changes."]
    return []


def create(team: Team, member: Member) -> None:
    project = team.config.project
    path = paths.make_private(paths.worktrees(team.root, team.name)) / member.name
    worktree = Worktree(str(path), f"tmuxteam/{team.name}/{member.name}")
    git(project, "worktree", "add", "--quiet", "-b", worktree.branch, worktree.path, "HEAD")
    member.worktree = worktree
    member.cwd = str(path / Path(member.cwd).relative_to(project))
    Path(member.cwd).mkdir(parents=True, exist_ok=True)


def restore(team: Team, member: Member) -> None:
    """Bring back a worktree that was removed because nothing in it was unmerged."""
    worktree = member.worktree
    if not worktree or Path(worktree.path).exists():
        return
    project = team.config.project
    if _has_branch(project, worktree):
        arguments = [worktree.path, worktree.branch]
    else:
        arguments = ["-b", worktree.branch, worktree.path]
    paths.make_private(Path(worktree.path).parent)
    git(project, "worktree", "add", "--quiet", "--force", *arguments)
    Path(member.cwd).mkdir(parents=True, exist_ok=True)


def _has_branch(project: str, worktree: Worktree) -> bool:
    return bool(git(project, "branch", "--list", worktree.branch))


def _unmerged_tips(project: str, worktree: Worktree) -> list[str]:
    """The last commit of each unmerged line of work. There can be two, since a member may have left its branch."""
    tips = []
    if _has_branch(project, worktree):
        tips.append(git(project, "rev-parse", worktree.branch))
    if Path(worktree.path).exists():
        tips.append(git(worktree.path, "rev-parse", "HEAD"))
    return [tip for tip in dict.fromkeys(tips) if git(project, "rev-list", "-1", tip, "--not", "HEAD")]


def _is_dirty(worktree: Worktree) -> bool:
    if not Path(worktree.path).exists():
        return False
    return bool(git(worktree.path, "status", "--porcelain", "--untracked-files=normal"))


def _has_ignored_work(worktree: Worktree) -> bool:
    """git would delete ignored files with the worktree, and they may be a member's output."""
    if not Path(worktree.path).exists():
        return False
    ignored = git(worktree.path, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return any(not REBUILT.search(path) for path in ignored.split("\0")[:-1])


def why_kept(project: str, worktree: Worktree) -> str:
    """A sentence on what would be lost with the worktree, or "" if nothing would."""
    try:
        if _is_dirty(worktree):
            what = "uncommitted changes"
        elif _unmerged_tips(project, worktree):
            what = "unmerged commits"
        elif _has_ignored_work(worktree):
            what = "files that git ignores"
        else:
            return ""
    except (GitError, OSError) as error:
        if not Path(worktree.path).exists():
            return ""
        what = f"an unknown state ({error})"
    return f"The worktree {worktree.path} (branch {worktree.branch}) is kept: it has {what}."


def changed_files(team: Team, member: Member) -> list[str]:
    """The files that a member has changed in its worktree, and that are not yet merged."""
    if not member.worktree or not Path(member.cwd).exists():
        return []
    base = git(member.cwd, "merge-base", "HEAD", git(team.config.project, "rev-parse", "HEAD"))
    changed = git(member.cwd, "diff", "-z", "--name-only", "--relative", base)
    return (changed + git(member.cwd, "ls-files", "-z", "--others", "--exclude-standard")).split("\0")[:-1]


def kept(team: Team) -> list[str]:
    """Why each of the team's worktrees that cannot be removed is kept."""
    reasons = [why_kept(team.config.project, member.worktree) for member in team.roster().members if member.worktree]
    return [reason for reason in reasons if reason]


def remove_if_spent(team: Team, member: Member) -> None:
    """Remove a member's worktree and branch, if nothing would be lost with them."""
    worktree = member.worktree
    if not worktree:
        return
    project = team.config.project
    if why_kept(project, worktree):
        return
    with suppress(GitError, OSError):
        git(project, "worktree", "remove", worktree.path)
    with suppress(GitError, OSError):
        git(project, "branch", "--delete", worktree.branch)
        Path(worktree.path).parent.rmdir()


def merge(team: Team, names: list[str]) -> list[str]:
    """Merge all the branches, or none. Returns the members whose work was merged."""
    project = team.config.project
    roster = team.roster()
    members = [roster.get(name) for name in names] or roster.members
    worktrees = {member.name: member.worktree for member in members if member.worktree}
    if not worktrees:
        raise TeamError(f"There is nothing to merge: no such member of team {team.name} has a worktree.")
    for name, worktree in worktrees.items():
        if _is_dirty(worktree):
            if roster.get(name).state == State.WORKING and not roster.get(name).command:
                raise TeamError(f"{name} is still working, with uncommitted changes. Wait for it, or stop it.")
            commit_all(worktree.path, name, f"Work of {name}")
    tips = {}
    for name, worktree in worktrees.items():
        commits = _unmerged_tips(project, worktree)
        if commits:
            tips[name] = commits
    if tips:
        changes = [Event(name, "edit", path) for name in tips for path in changed_files(team, roster.get(name))]
        git(project, "merge", "--quiet", "--ff-only", _merge_in_scratch(team, tips))
        team.record(*changes)  # the report needs these, since git can no longer say who changed what
    if team.ended:
        for member in members:
            remove_if_spent(team, member)
    return list(tips)


def _merge_in_scratch(team: Team, tips: dict[str, list[str]]) -> str:
    """Merge in a scratch worktree, so that a conflict never touches the user's checkout. Returns the commit."""
    project = team.config.project
    with tempfile.TemporaryDirectory() as scratch:
        git(project, "worktree", "add", "--quiet", "--detach", scratch, "HEAD")
        try:
            for name, commits in tips.items():
                for commit in commits:
                    files = merge_commit(scratch, commit, name, f"Merge the work of {name}")
                    if files:
                        raise TeamError(
                            f"The work of {name} conflicts in {', '.join(files)}. Your checkout is as it was. "
                            "Land the others with `tmuxteam merge NAME...`, "
                            f"then resolve it with `git merge tmuxteam/{team.name}/{name}`."
                        )
            return git(scratch, "rev-parse", "HEAD")
        finally:
            git(project, "worktree", "remove", "--force", scratch)
