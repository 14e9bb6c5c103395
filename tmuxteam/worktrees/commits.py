"""Reading, making and merging commits in the repository alone. Nothing here moves a branch or touches a file."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from tmuxteam.base.errors import TeamError
from tmuxteam.base.git import GitError, git, git_paths, made_up_identity, run_git
from tmuxteam.base.terms import SYSTEM

USAGE_ERROR = 129


class Merged(NamedTuple):
    tree: str
    conflicts: list[str]


class ReflogEntry(NamedTuple):
    commit: str
    seconds: str
    action: str


def find_commit(folder: Path | str, name: str) -> str:
    """The commit that a name stands for, or "" if there is none."""
    return git(folder, "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}", may_be_no=True)


def branch_tip(project: str, branch: str) -> str:
    return find_commit(project, f"refs/heads/{branch}")


def tree_of(project: str, commit: str) -> str:
    return git(project, "rev-parse", f"{commit}^{{tree}}")


def existing(project: str, commits: Iterable[str]) -> list[str]:
    """Git prunes a commit that nothing holds, so one that we recorded may be gone."""
    asked = "".join(f"{commit}\n" for commit in dict.fromkeys(commits) if commit)
    if not asked:
        return []
    lines = git(project, "cat-file", "--batch-check=%(objectname)", stdin=asked).splitlines()
    return [line for line in lines if not line.endswith(" missing")]


def holds(folder: Path | str, holders: Iterable[str], commit: str) -> bool:
    """Whether a commit is in the history of any of the holders."""
    revisions = f"{commit}\n" + "".join(f"^{holder}\n" for holder in holders)
    return not git(folder, "rev-list", "--max-count=1", "--stdin", stdin=revisions)


def commits_in(project: str, tips: Iterable[str], but_not_in: Iterable[str]) -> list[str]:
    """The commits in the history of any tip and of none of the others, each before its parents."""
    revisions = "".join(f"{tip}\n" for tip in tips)
    if not revisions:
        return []
    revisions += "".join(f"^{other}\n" for other in but_not_in)
    return git(project, "rev-list", "--topo-order", "--stdin", stdin=revisions).split()


def descendants(project: str, commit: str, tips: Iterable[str]) -> set[str]:
    """The commit, and those between it and the tips."""
    revisions = "".join(f"{tip}\n" for tip in tips) + f"^{commit}\n"
    return {commit, *git(project, "rev-list", "--ancestry-path", "--stdin", stdin=revisions).split()}


def copied_to(project: str, tip: str, branch: str) -> set[str]:
    """The commits up to a tip of which a branch has a copy with the same changes, as after a rebase."""
    lines = git(project, "rev-list", "--cherry-mark", "--left-only", f"{tip}...{branch}").split()
    return {line.removeprefix("=") for line in lines if line.startswith("=")}


def reflog(project: str, branch: str) -> list[ReflogEntry]:
    """Where a branch has been, latest first. It is empty if the branch is gone, or git keeps no log of it."""
    options = ("--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd %gs")
    lines = run_git(project, "log", *options, f"refs/heads/{branch}", "--").stdout
    return [ReflogEntry(*found) for found in re.findall(r"^(\w+) \S*@\{(\d+)\} (.*)", lines, re.MULTILINE)]


def changed_paths(project: str, old: str, new: str, kinds: str = "ADMT") -> list[str]:
    return git_paths(project, "diff-tree", "-r", "--name-only", f"--diff-filter={kinds}", old, new)


def make_commit(
    project: str, tree: str, parents: Sequence[str], message: str, author: str = SYSTEM, seconds: float = 0
) -> str:
    """An unsigned commit, dated no earlier than its parents. The same arguments always give the same commit."""
    dates = git(project, "rev-list", "--no-walk", "--timestamp", *parents).splitlines()
    date = f"@{max(int(seconds), *(int(line.split()[0]) for line in dates))} +0000"
    env = made_up_identity(author) | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
    options = [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
    return git(project, "commit-tree", "--no-gpg-sign", *options, tree, stdin=message + "\n", env=env)


def merge_trees(folder: str, ours: str, theirs: str) -> Merged:
    """The folder's attributes choose the merge drivers."""
    done = run_git(folder, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
    if done.code == USAGE_ERROR or "--write-tree" in done.stderr:
        raise TeamError(f"Merging needs git 2.38 or later, and this is {git(folder, 'version')}. Upgrade git.")
    if done.code > 1 or not done.stdout:
        raise GitError(f"git merge-tree failed in {folder}: {done.stderr.strip()}")
    tree, *conflicts = done.stdout.split("\0")[:-1]
    if done.code and not conflicts:  # a folder that was split in two by renames, for one
        conflicts = ["a renamed folder"]
    return Merged(tree, list(dict.fromkeys(conflicts)))
