"""Each teammate's unmerged work, as text for a person or a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tmuxteam.base.git import git
from tmuxteam.base.text import count, some, valid_unicode
from tmuxteam.store.team import Team
from tmuxteam.worktrees.commits import changed_paths
from tmuxteam.worktrees.history import History
from tmuxteam.worktrees.work import Work, read_work, side_by_side, spans, with_worktrees


class FileChange(NamedTuple):
    path: str
    added: int | None  # lines, or None for a binary file
    removed: int | None

    def facts(self) -> dict[str, object]:
        return {"path": valid_unicode(self.path), "added": self.added, "removed": self.removed}

    def __str__(self) -> str:
        if self.added is None:
            return f"{self.path} (binary)"
        return f"{self.path} (+{self.added} -{self.removed})"


@dataclass
class Diff:
    name: str
    branch: str
    uncommitted: bool  # whether a part of it is
    files: list[FileChange] = field(default_factory=list)
    text: str = ""
    notes: list[str] = field(default_factory=list)

    def facts(self) -> dict[str, object]:
        return {
            "name": self.name,
            "branch": self.branch,
            "uncommitted": self.uncommitted,
            "files": [change.facts() for change in self.files],
            "diff": valid_unicode(self.text),
            "notes": list(map(valid_unicode, self.notes)),
        }

    def render(self) -> str:
        heading = f"# {self.name} ({self.branch}): "
        if not self.files:
            heading += "no unmerged changes"
        else:
            heading += count(len(self.files), "file")
        if self.files and self.uncommitted:
            heading += ", uncommitted work included"
        return "\n".join(filter(None, [heading, *(f"# {note}" for note in self.notes), self.text]))


def diffs(team: Team, names: list[str], stat: bool, hides: Callable[[str], bool] | None = None) -> list[Diff]:
    """`hides` says whether the reader may not see a file of the project."""
    history = History(team)
    return side_by_side(
        lambda member: _diff(history, read_work(team, member), stat, hides), with_worktrees(team, names)
    )


def _diff(history: History, work: Work, stat: bool, hides: Callable[[str], bool] | None) -> Diff:
    project = history.project
    diff = Diff(work.name, work.worktree.branch, work.is_dirty, notes=list(work.left_out))
    texts = []
    for base, tip in spans(history, work):
        hidden = []
        if hides:
            hidden = [path for path in changed_paths(project, base, tip) if hides(f"{project}/{path}")]
        if hidden:
            diff.notes.append(f"A rule hides {some(hidden)}.")
        diff.files += file_changes(project, base, tip)
        texts.append(patch(project, base, tip, stat, hidden))
    diff.text = "\n".join(filter(None, texts))
    return diff


def patch(project: str, old: str, new: str, stat: bool = False, without: Sequence[str] = ()) -> str:
    options = ("-r", "--find-renames", "--no-color", "--no-ext-diff", "--textconv", "--stat=100" if stat else "--patch")
    return git(project, "diff-tree", *options, old, new, "--", *(f":(exclude,literal){path}" for path in without))


def file_changes(project: str, old: str, new: str) -> list[FileChange]:
    changes = []
    for entry in git(project, "diff-tree", "-r", "-z", "--numstat", old, new).split("\0")[:-1]:
        added, removed, path = entry.split("\t", 2)
        if added == "-":
            changes.append(FileChange(path, None, None))
        else:
            changes.append(FileChange(path, int(added), int(removed)))
    return changes
