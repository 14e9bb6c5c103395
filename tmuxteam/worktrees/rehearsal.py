"""Work out what a merge would do, without changing a branch or a file."""

from dataclasses import dataclass, field
from pathlib import Path

from tmuxteam.base.git import git
from tmuxteam.base.processes import alive
from tmuxteam.base.terms import State
from tmuxteam.base.text import some
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.worktrees import submodules
from tmuxteam.worktrees.checkouts import ignored_in, target_tip
from tmuxteam.worktrees.commits import changed_paths, holds, make_commit, merge_trees
from tmuxteam.worktrees.destination import Destination, choose_destination
from tmuxteam.worktrees.diffs import FileChange, file_changes
from tmuxteam.worktrees.furnishings import Furnishings
from tmuxteam.worktrees.history import History
from tmuxteam.worktrees.work import Work, read_work, refused_tasks, with_worktrees


@dataclass
class Step:
    """One teammate's part."""

    work: Work
    tips: list[str]
    commits: list[str] = field(default_factory=list)  # a line for each
    files: list[FileChange] = field(default_factory=list)
    result: str = ""  # a commit with this part and those before it, or "" at a conflict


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
    result: str
    steps: list[Step] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    why_flattened: str = ""  # why the teammates' own commits cannot land, if they cannot

    @property
    def names(self) -> list[str]:
        return [step.work.name for step in self.steps]


def is_busy(member: Member) -> bool:
    """Whether it may be halfway through a change. Nothing tells when a program is not."""
    if not alive(member.process):
        return False
    return not member.traits.is_agent or member.state not in (State.IDLE, State.FAILED)


def rehearse(team: Team, names: list[str], to: str | None, force: bool) -> Rehearsal:
    project = team.config.project
    history = History(team)
    works = [read_work(team, member) for member in with_worktrees(team, names)]
    unmerged = [work for work in works if _new_tips(history, work, target_tip(project, work.worktree))]
    destination = choose_destination(project, unmerged, to)
    rehearsal = Rehearsal(team, destination, destination.onto)
    if git(project, "config", "--type=bool", "commit.gpgSign", may_be_no=True) == "true":
        rehearsal.why_flattened = "you sign your commits"
    refused = refused_tasks(team)
    for work in works:
        tips = _new_tips(history, work, destination.onto) if to or work in unmerged else []
        _examine(rehearsal, work, bool(tips), refused.get(work.name, []), force)
        if tips:
            _add_step(rehearsal, history, Step(work, tips))
    obstacle = destination.obstacle(rehearsal.result)
    if obstacle:
        rehearsal.refusals.append(obstacle)
    return rehearsal


def _new_tips(history: History, work: Work, onto: str) -> list[str]:
    return [tip for tip in work.tips if history.is_new(tip, onto)]


def _examine(rehearsal: Rehearsal, work: Work, has_work: bool, refused: list[str], force: bool) -> None:
    """Note whatever says that a teammate's work is unfinished, or would land only in part."""
    name = work.name
    doubts = [f"Not all the work of {name} can land. {sentence}" for sentence in work.left_out]
    if work.is_dirty and is_busy(work.member):
        doubts.append(f"{name} is still working, with uncommitted changes. Wait for it, or stop it.")
    if refused and has_work:
        doubts.append(f"A TaskCompleted hook refused the work of {name} on task #{', #'.join(refused)}.")
    if force:
        rehearsal.notes += [f"Forced: {doubt}" for doubt in doubts]
    else:
        rehearsal.refusals += [f"{doubt} --force lands what there is." for doubt in doubts]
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
    project = history.project
    onto = rehearsal.destination.onto
    settled = history.settled_at(onto)
    result = rehearsal.result
    for tip in step.tips:
        _describe(rehearsal, history, step, tip)
    rehearsal.steps.append(step)
    for tip in step.tips:
        counterpart = history.counterpart(tip, result, settled)
        merged = merge_trees(project, counterpart, tip)
        if merged.conflicts:
            rehearsal.conflicts.append(_trace(rehearsal, history, step, tip, merged.conflicts))
            return
        result = make_commit(project, merged.tree, [counterpart, tip], f"Merge the work of {step.work.name}")
    rehearsal.refusals += _unfit(project, step.work, rehearsal.result, result)
    step.result = result
    rehearsal.result = result


def _describe(rehearsal: Rehearsal, history: History, step: Step, tip: str) -> None:
    """List a line of work, and see whether its commits can land as they are."""
    project = history.project
    name = step.work.name
    onto = rehearsal.destination.onto
    counterpart = history.counterpart(tip, onto)
    options = ("--reverse", "--topo-order", "--no-commit-header", "--format=%H %s")
    lines = git(project, "rev-list", *options, tip, f"^{counterpart}").split("\n")
    commits = [line.partition(" ") for line in lines if line]
    step.commits += [f"{commit[:8]} {subject}" for commit, _, subject in commits]
    base = git(project, "merge-base", tip, counterpart, may_be_no=True)
    step.files += file_changes(project, base or onto, tip)
    if counterpart != onto:
        rehearsal.why_flattened = f"{name} started from commits that {rehearsal.destination.name} does not have"
    new_files = ("--stdin", "-r", "-c", "-z", "--name-only", "--no-commit-id", "--diff-filter=A")
    added = git(project, "diff-tree", *new_files, stdin="".join(f"{commit}\n" for commit, _, _ in commits))
    if ignored_in(project, filter(None, added.split("\0"))):
        rehearsal.why_flattened = f"a commit of {name} has a file that you ignore"


def _trace(rehearsal: Rehearsal, history: History, step: Step, tip: str, files: list[str]) -> Conflict:
    """Find what a teammate's work conflicts with: the branch, or else the work of one who came before it."""
    project = history.project
    destination = rehearsal.destination
    name = step.work.name
    counterpart = history.counterpart(tip, destination.onto)
    with_branch = merge_trees(project, counterpart, tip).conflicts
    if with_branch:
        return Conflict(name, with_branch, destination.name, "", counterpart)
    earlier = [other for other in rehearsal.steps if other.result and not holds(project, [tip], other.tips[-1])]
    sharing = [other for other in earlier if any(change.path in files for change in other.files)]
    for other in sharing + earlier:
        return Conflict(name, files, f"the work of {other.work.name}", other.work.name, other.tips[-1])
    return Conflict(name, files, f"its own branch {step.work.worktree.branch}", name, step.tips[0])


def _unfit(project: str, work: Work, before: str, after: str) -> list[str]:
    """What a teammate has committed by itself that must not land, even by force."""
    refusals = []
    ignored = ignored_in(project, changed_paths(project, before, after, "A"))
    if ignored:
        refusals.append(
            f"{work.name} has committed {some(ignored)}, which your checkout ignores. "
            f"Have it run `git rm` on that in {work.worktree.path}, or stop ignoring it."
        )
    entries = git(project, "diff-tree", "-r", "-z", before, after).split("\0")
    for details, path in zip(entries[0::2], entries[1::2], strict=False):
        _, mode, _, commit, _ = details.split()
        if mode != submodules.GITLINK:
            continue
        is_declared = path in submodules.declared_in(project, after)
        if not is_declared or not submodules.is_elsewhere(Path(project, path), Path(work.worktree.path, path), commit):
            refusals.append(
                f"{work.name} has committed {path} as a link to a repository that only its worktree has, "
                "so an empty folder would land."
            )
    return refusals
