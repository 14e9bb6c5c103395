"""Each member's own git worktree and branch: making, landing and removing them."""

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

REBUILT = re.compile(r"(^|/)(__pycache__|node_modules|\.venv|\.tox|\.\w+_cache)/|\.pyc$|\.DS_Store$")


def check_possible(project: str, cwd: str) -> list[str]:
    """Raises if a worktree cannot be had. Returns what the user should know."""
    try:
        git(project, "rev-parse", "--verify", "HEAD")
    except (GitError, FileNotFoundError):
        raise TeamError(f"A worktree needs git and a repository with a commit, and {project} is not one.") from None
    if not Path(cwd).is_relative_to(project):
        raise TeamError(f"{cwd} is outside the repository, so it cannot be in a worktree.")
    dirty = git(project, "status", "--porcelain")
    return ["Worktrees start from the last commit, without your uncommitted changes."] if dirty else []


def create(team: Team, member: Member) -> None:
    project = team.config.project
    path = paths.make_private(paths.worktrees(team.root, team.name)) / member.name
    worktree = Worktree(str(path), f"tmuxteam/{team.name}/{member.name}")
    git(project, "worktree", "add", "--quiet", "-b", worktree.branch, worktree.path, "HEAD")
    member.worktree, member.cwd = worktree, str(path / Path(member.cwd).relative_to(project))
    Path(member.cwd).mkdir(parents=True, exist_ok=True)


def restore(team: Team, member: Member) -> None:
    """Bring back a worktree that was removed because nothing in it was unmerged."""
    if (worktree := member.worktree) and not Path(worktree.path).exists():
        project = team.config.project
        start = (
            [worktree.path, worktree.branch]
            if _has_branch(project, worktree)
            else ["-b", worktree.branch, worktree.path]
        )
        paths.make_private(Path(worktree.path).parent)
        git(project, "worktree", "add", "--quiet", "--force", *start)
        Path(member.cwd).mkdir(parents=True, exist_ok=True)


def _has_branch(project: str, worktree: Worktree) -> bool:
    return bool(git(project, "branch", "--list", worktree.branch))


def _tips(project: str, worktree: Worktree) -> list[str]:
    """Its unmerged commits end here. A member may have left its branch."""
    tips = [git(project, "rev-parse", worktree.branch)] if _has_branch(project, worktree) else []
    tips += [git(worktree.path, "rev-parse", "HEAD")] if Path(worktree.path).exists() else []
    return [tip for tip in dict.fromkeys(tips) if git(project, "rev-list", "-1", tip, "--not", "HEAD")]


def _is_dirty(worktree: Worktree) -> bool:
    return Path(worktree.path).exists() and bool(
        git(worktree.path, "status", "--porcelain", "--untracked-files=normal")
    )


def _has_ignored_work(worktree: Worktree) -> bool:
    """git would delete ignored files with the worktree, and they may be a member's output."""
    if not Path(worktree.path).exists():
        return False
    ignored = git(worktree.path, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return any(not REBUILT.search(path) for path in ignored.split("\0")[:-1])


def why_kept(project: str, worktree: Worktree) -> str:
    """What would be lost with it, if anything."""
    try:
        what = "uncommitted changes" if _is_dirty(worktree) else "unmerged commits" if _tips(project, worktree) else ""
        what = what or ("files that git ignores" if _has_ignored_work(worktree) else "")
    except (GitError, OSError) as error:
        what = f"an unknown state ({error})" if Path(worktree.path).exists() else ""
    return what and f"The worktree {worktree.path} (branch {worktree.branch}) is kept: it has {what}."


def changed_files(team: Team, member: Member) -> list[str]:
    """What is in its worktree and not yet in the project."""
    if not member.worktree or not Path(member.cwd).exists():
        return []
    base = git(member.cwd, "merge-base", "HEAD", git(team.config.project, "rev-parse", "HEAD"))
    changed = git(member.cwd, "diff", "-z", "--name-only", "--relative", base)
    return (changed + git(member.cwd, "ls-files", "-z", "--others", "--exclude-standard")).split("\0")[:-1]


def kept(team: Team) -> list[str]:
    worktrees = [member.worktree for member in team.roster().members if member.worktree]
    return list(filter(None, (why_kept(team.config.project, worktree) for worktree in worktrees)))


def remove_if_spent(team: Team, member: Member) -> None:
    if (worktree := member.worktree) and not why_kept(project := team.config.project, worktree):
        with suppress(GitError, OSError):
            git(project, "worktree", "remove", worktree.path)
        with suppress(GitError, OSError):
            git(project, "branch", "--delete", worktree.branch)
            Path(worktree.path).parent.rmdir()


def merge(team: Team, names: list[str]) -> list[str]:
    """Land all the branches, or none. Returns the members whose work landed."""
    project, roster = team.config.project, team.roster()
    members = [roster.get(name) for name in names] or roster.members
    if not (apart := {member.name: member.worktree for member in members if member.worktree}):
        raise TeamError(f"There is nothing to merge: no such member of team {team.name} has a worktree.")
    for name, worktree in apart.items():
        if _is_dirty(worktree):
            if roster.get(name).state == State.WORKING and not roster.get(name).command:
                raise TeamError(f"{name} is still working, with uncommitted changes. Wait for it, or stop it.")
            commit_all(worktree.path, name, f"Work of {name}")
    tips = {name: found for name, worktree in apart.items() if (found := _tips(project, worktree))}
    if tips:
        changes = [Event(name, "edit", path) for name in tips for path in changed_files(team, roster.get(name))]
        git(project, "merge", "--quiet", "--ff-only", _rehearse(team, tips))
        team.record(*changes)  # for the report, since git will no longer tell them apart
    for member in members if team.ended else []:
        remove_if_spent(team, member)
    return list(tips)


def _rehearse(team: Team, tips: dict[str, list[str]]) -> str:
    """Merge in a scratch worktree, so that a conflict never touches the user's checkout."""
    project = team.config.project
    with tempfile.TemporaryDirectory() as scratch:
        git(project, "worktree", "add", "--quiet", "--detach", scratch, "HEAD")
        try:
            for name, commits in tips.items():
                for commit in commits:
                    if files := merge_commit(scratch, commit, name, f"Merge the work of {name}"):
                        raise TeamError(
                            f"The work of {name} conflicts in {', '.join(files)}. Your checkout is as it was. "
                            "Land the others with `tmuxteam merge NAME...`, "
                            f"then resolve it with `git merge tmuxteam/{team.name}/{name}`."
                        )
            return git(scratch, "rev-parse", "HEAD")
        finally:
            git(project, "worktree", "remove", "--force", scratch)
