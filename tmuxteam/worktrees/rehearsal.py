"""Work out what a merge would do, without changing a branch or a file."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tmuxteam.base.git import git
from tmuxteam.base.processes import alive
from tmuxteam.base.terms import State
from tmuxteam.base.text import some
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.worktrees import submodules
from tmuxteam.worktrees.checkouts import ignored_in
from tmuxteam.worktrees.commits import changed_paths, holds
from tmuxteam.worktrees.destination import Destination, choose_destination
from tmuxteam.worktrees.diffs import FileChange, file_changes
from tmuxteam.worktrees.furnishings import Furnishings
from tmuxteam.worktrees.history import History
from tmuxteam.worktrees.lines import Line, LineConflict, Partial, commits_of, counterpart_of, merge_lines, start_of
from tmuxteam.worktrees.work import Work, read_work, side_by_side, spans, with_worktrees


@dataclass
class Step:
    """One teammate's part."""

    work: Work
    lines: list[Line]
    commits: list[str] = field(default_factory=list)  # a line for each
    files: list[FileChange] = field(default_factory=list)
    result: str = ""  # a commit with this part and those before it, or "" at a conflict
    taken: set[str] = field(default_factory=set)  # the commits whose changes it brings

    @property
    def tips(self) -> list[str]:
        return [line.tip for line in self.lines]


@dataclass
class Conflict:
    name: str
    files: list[str]
    against: str  # a branch, or the work of teammates
    teammate: str  # the one whose work it must take in, or "" for the branch
    commit: str  # what it must merge


@dataclass
class Rehearsal:
    team: Team
    destination: Destination
    so_far: Partial
    force: bool
    steps: list[Step] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    why_flattened: str = ""  # why the teammates' own commits cannot land, if they cannot

    @property
    def names(self) -> list[str]:
        return [step.work.name for step in self.steps]

    @property
    def result(self) -> str:
        """A commit with all that merges."""
        return self.so_far.commit

    def doubt(self, sentence: str) -> None:
        """A refusal that --force lifts."""
        if self.force:
            self.notes.append(f"Forced: {sentence}")
        else:
            self.refusals.append(f"{sentence} --force lands what there is.")


def is_busy(member: Member) -> bool:
    """Whether it may be halfway through a change. Nothing tells when a program is not."""
    if not alive(member.process):
        return False
    return not member.traits.is_agent or member.state not in (State.IDLE, State.FAILED)


def rehearse(team: Team, names: list[str], to: str | None, force: bool) -> Rehearsal:
    project = team.config.project
    history = History(team)
    works = side_by_side(partial(read_work, team), with_worktrees(team, names))
    unmerged = [work for work in works if spans(history, work)]
    destination = choose_destination(project, unmerged, to)
    rehearsal = Rehearsal(team, destination, Partial.at(destination.onto), force)
    if git(project, "config", "--type=bool", "commit.gpgSign", may_be_no=True) == "true":
        rehearsal.why_flattened = "you sign your commits"
    stashes = git(project, "stash", "list", "--no-show-signature", "--format=%gs")
    steps = []
    for work in works:
        lines = []
        if to or work in unmerged:
            lines = history.new_lines(work.member, work.tips, [destination.onto])
        _examine(rehearsal, work, bool(lines))
        if f"n {work.worktree.branch}:" in stashes:
            rehearsal.notes.append(
                f"{work.name} has put work in git's stash, which is not merged. See `git stash list`."
            )
        if lines:
            steps.append(Step(work, lines))
    for step in sorted(steps, key=lambda step: history.first_landed(step.lines)):
        _add_step(rehearsal, history, step)
    obstacle = destination.obstacle(rehearsal.result)
    if obstacle:
        rehearsal.refusals.append(obstacle)
    return rehearsal


def _examine(rehearsal: Rehearsal, work: Work, has_work: bool) -> None:
    """Note whatever says that a teammate's work is unfinished, or would land only in part."""
    name = work.name
    for sentence in work.left_out:
        rehearsal.doubt(f"Not all the work of {name} can land. {sentence}")
    if work.is_dirty and is_busy(work.member):
        rehearsal.doubt(f"{name} is still working, with uncommitted changes. Wait for it, or stop it.")
    elif work.is_dirty:
        rehearsal.notes.append(f"The work of {name} includes uncommitted changes, which may be a draft.")
    refused = work.worktree.refused
    if refused and has_work:
        rehearsal.doubt(f"A TaskCompleted hook refused the work of {name} on task #{', #'.join(refused)}.")
    snapshot = work.snapshot
    if not snapshot:
        return
    if snapshot.unmerged:
        rehearsal.refusals.append(f"{name} has yet to resolve {some(snapshot.unmerged)}, in {snapshot.folder}.")
    elif snapshot.operation not in ("", "merge"):
        rehearsal.refusals.append(f"{name} is in the middle of a {snapshot.operation}, in {snapshot.folder}.")
    ignored = Furnishings(rehearsal.team, name, snapshot.folder).ignored_work()
    if ignored:
        rehearsal.notes.append(f"Git ignores these files of {name}, so they stay in its worktree: {some(ignored)}.")


def _add_step(rehearsal: Rehearsal, history: History, step: Step) -> None:
    lines = step.lines
    merged = merge_lines(history.project, lines, rehearsal.so_far)
    if isinstance(merged, LineConflict) and merged.line.is_undone:
        lines = [history.whole_line(tip, step.lines, rehearsal.destination.onto) for tip in step.work.tips]
        merged = merge_lines(history.project, lines, rehearsal.so_far)
        rehearsal.why_flattened = f"you have rewritten earlier work of {step.work.name}"
        step.lines = [line for line in step.lines if line.is_undone] + lines
    for line in lines:
        _describe(rehearsal, history, step, line)
    if isinstance(merged, LineConflict):
        rehearsal.conflicts.append(_trace(rehearsal, history, step, lines, merged))
    else:
        _check_nothing_returns(rehearsal, history, step, lines, merged.commit)
        _check_fit(rehearsal, step.work, merged.commit)
        step.result = merged.commit
        step.taken = {
            *step.tips,
            *(commit for line in lines for commit in commits_of(history.project, line, merged.onto)),
        }
        rehearsal.so_far = merged
    rehearsal.steps.append(step)


def _check_nothing_returns(rehearsal: Rehearsal, history: History, step: Step, lines: list[Line], result: str) -> None:
    """Work that is merged whole can have dropped commits of the user's in it."""
    project = history.project
    dropped = [commit for line in lines for commit in history.dropped_in(line, rehearsal.destination.onto)]
    if not dropped:
        return
    changed = set(changed_paths(project, rehearsal.result, result))
    files = [path for commit in dropped for path in changed_paths(project, f"{commit}^", commit) if path in changed]
    if files:
        rehearsal.doubt(
            f"The work of {step.work.name} may bring back what you dropped from {some(sorted(set(files)))}."
        )


def _describe(rehearsal: Rehearsal, history: History, step: Step, line: Line) -> None:
    """List a line of work, and see whether its commits can land as they are."""
    project = history.project
    name = step.work.name
    onto = rehearsal.destination.onto
    counterpart = counterpart_of(history.project, line, Partial.at(onto))
    options = ("--reverse", "--topo-order", "--no-commit-header", "--format=%H %s")
    entries = git(project, "rev-list", *options, line.tip, f"^{counterpart}").split("\n")
    commits = [entry.partition(" ") for entry in entries if entry]
    step.commits += [f"{commit[:8]} {subject}" for commit, _, subject in commits]
    step.files += file_changes(project, start_of(history.project, line, onto), line.tip)
    if counterpart != onto:
        rehearsal.why_flattened = f"{name} started from commits that {rehearsal.destination.name} does not have"
    new_files = ("--stdin", "-r", "-c", "-z", "--name-only", "--no-commit-id", "--diff-filter=A")
    added = git(project, "diff-tree", *new_files, stdin="".join(f"{commit}\n" for commit, _, _ in commits))
    if ignored_in(project, filter(None, added.split("\0"))):
        rehearsal.why_flattened = f"a commit of {name} has a file that you ignore"


def _trace(rehearsal: Rehearsal, history: History, step: Step, lines: list[Line], found: LineConflict) -> Conflict:
    """Find what a teammate's work conflicts with: the branch, or else the work of one who came before it."""
    name = step.work.name
    destination = rehearsal.destination
    alone = merge_lines(history.project, lines, Partial.at(destination.onto))
    if isinstance(alone, LineConflict):
        return Conflict(name, alone.files, destination.name, "", alone.counterpart)
    earlier = [other for other in rehearsal.steps if other.result]
    lacking = [other for other in earlier if not holds(history.project, [found.line.tip], other.tips[-1])]
    sharing = [other for other in lacking if not set(found.files).isdisjoint(change.path for change in other.files)]
    other = (sharing or lacking or earlier)[0]
    return Conflict(name, found.files, f"the work of {other.work.name}", other.work.name, other.tips[-1])


def _check_fit(rehearsal: Rehearsal, work: Work, after: str) -> None:
    """Refuse what a teammate has committed by itself that must not land, even by force."""
    project = rehearsal.team.config.project
    before = rehearsal.result
    ignored = ignored_in(project, changed_paths(project, before, after, "A"))
    if ignored:
        rehearsal.refusals.append(
            f"{work.name} has committed {some(ignored)}, which your checkout ignores. "
            f"Have it run `git rm` on that in {work.worktree.path}, or stop ignoring it."
        )
    entries = git(project, "diff-tree", "-r", "-z", before, after).split("\0")
    for details, path in zip(entries[0::2], entries[1::2], strict=False):
        _, mode, _, commit, _ = details.split()
        if mode != submodules.GITLINK:
            continue
        rehearsal.notes.append(f"The submodule {path} moves to another commit: `git submodule update` follows it.")
        is_declared = path in submodules.declared_in(project, after)
        if not is_declared or not submodules.is_elsewhere(Path(project, path), Path(work.worktree.path, path), commit):
            rehearsal.refusals.append(
                f"{work.name} has committed {path} as a link to a repository that only its worktree has, "
                "so an empty folder would land."
            )
