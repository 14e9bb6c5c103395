"""Land a rehearsed merge: check it, make the user's commits, and only then move their branch."""

import time
from typing import NamedTuple

from msgspec import Struct

from tmuxteam.base.errors import EXPECTED, TeamError, explain
from tmuxteam.base.logs import logged
from tmuxteam.base.terms import SYSTEM, Progress
from tmuxteam.base.text import one_line, some
from tmuxteam.store.board import Status
from tmuxteam.store.events import Event
from tmuxteam.store.landings import Landing
from tmuxteam.store.team import Team
from tmuxteam.worktrees.commits import changed_paths, holds, make_commit, merge_trees, tree_of
from tmuxteam.worktrees.history import History, bridge_of, record_given
from tmuxteam.worktrees.rehearsal import Rehearsal, Step
from tmuxteam.worktrees.removal import remove_spent
from tmuxteam.worktrees.scratch import Scratch, has_identity, scratch_at
from tmuxteam.worktrees.snapshots import worktree_lock
from tmuxteam.worktrees.user_hooks import COMMIT_HOOKS, UserHooks
from tmuxteam.worktrees.work import from_team_folder

SUBJECT_WIDTH = 72


class MergeOptions(Struct):
    to: str | None = None
    squash: bool = False
    checks: list[str] = []
    message: str = ""
    force: bool = False


class Landed(NamedTuple):
    commit: str
    notes: list[str]


def run_check(rehearsal: Rehearsal, checks: list[str], progress: Progress) -> None:
    """For a dry run, which makes no commit of the user's."""
    hooks = _hooks_for(rehearsal)
    with scratch_at(rehearsal.team, rehearsal.result, rehearsal.destination.branch, hooks, progress) as scratch:
        scratch.fill(_setup_of(rehearsal))
        scratch.check(checks)


def land(rehearsal: Rehearsal, options: MergeOptions, progress: Progress) -> Landed:
    team = rehearsal.team
    hooks = _hooks_for(rehearsal)
    try:
        with scratch_at(team, rehearsal.result, rehearsal.destination.branch, hooks, progress) as scratch:
            landings = _check_and_commit(rehearsal, options, scratch, hooks.has(*COMMIT_HOOKS), progress)
    except EXPECTED as error:
        raise TeamError(f"Nothing was merged. {explain(error)}") from None
    commit = landings[-1].commit
    record_given(team, rehearsal.destination.onto)  # it reaches the worktrees with what lands on it
    with team.landings.edit() as record:
        record.landings += landings
    rehearsal.destination.move_to(commit)
    notes = _keep_snapshots(rehearsal)
    if rehearsal.why_flattened and not options.squash:
        notes.append(f"Each teammate's work is one commit of yours, since {rehearsal.why_flattened}.")
    if not has_identity(team.config.project):
        notes.append(f"Git has no user.name and user.email for you, so the author is {SYSTEM}.")
    for step in rehearsal.steps:  # the report needs these, since git can no longer say who changed what
        paths = from_team_folder(team, [change.path for change in step.files])
        team.record(*(Event(step.work.name, "edit", path) for path in paths))
    if rehearsal.destination.in_checkout:
        notes += hooks.run_post_merge(progress)
    return Landed(commit, notes)


def tidy_up(team: Team) -> None:
    """An ended team has no more use for the worktrees whose work has landed. `resume` makes them again."""
    with logged("Removing the merged worktrees"), team.life_lock():
        if team.ended:
            remove_spent(team, team.roster().members)


def _setup_of(rehearsal: Rehearsal) -> str:
    setups = [rehearsal.team.config.setup, *(step.work.worktree.setup for step in rehearsal.steps)]
    return next(filter(None, setups), "")


def _hooks_for(rehearsal: Rehearsal) -> UserHooks:
    project = rehearsal.team.config.project
    return UserHooks(project, changed_paths(project, rehearsal.destination.onto, rehearsal.result))


def _check_and_commit(
    rehearsal: Rehearsal, options: MergeOptions, scratch: Scratch, has_hooks: bool, progress: Progress
) -> list[Landing]:
    project = rehearsal.team.config.project
    if options.checks or has_hooks:
        scratch.fill(_setup_of(rehearsal))
    scratch.check(options.checks)
    if has_hooks:
        progress("Committing, with your git hooks.")
    groups = [rehearsal.steps] if options.squash else [[step] for step in rehearsal.steps]
    history = History(rehearsal.team)
    landings = []
    commit = rehearsal.destination.onto
    rehearsed = commit
    for steps in groups:
        tree = _with_hooks_changes(project, rehearsed, commit, steps[-1].result)
        commit = _commit(rehearsal, options, scratch, history, steps, tree, commit)
        taken = sorted({each for step in steps for each in step.taken})
        landing = Landing(commit, {step.work.name: step.tips for step in steps}, taken, time.time())
        landing.bridge = bridge_of(project, landing)
        landings.append(landing)
        rehearsed = steps[-1].result
    if options.checks and tree_of(project, commit) != tree_of(project, rehearsed):
        progress("Your git hooks changed the result, so it is checked again.")
        scratch.check(options.checks)
    return landings


def _with_hooks_changes(project: str, rehearsed: str, committed: str, following: str) -> str:
    """The next step's files, with whatever the hooks made of the step before it."""
    tree = tree_of(project, committed)
    if tree != tree_of(project, rehearsed):
        merged = merge_trees(project, make_commit(project, tree, [rehearsed], "Hooks"), following)
        if not merged.conflicts:  # or else the hooks get the same files again
            return merged.tree
    return tree_of(project, following)


def _commit(
    rehearsal: Rehearsal,
    options: MergeOptions,
    scratch: Scratch,
    history: History,
    steps: list[Step],
    tree: str,
    parent: str,
) -> str:
    """Returns the parent itself if there is nothing to commit."""
    project = history.project
    names = [step.work.name for step in steps]
    merged = []
    if not options.squash and not rehearsal.why_flattened:
        tips = list(dict.fromkeys(tip for step in steps for tip in step.tips))
        merged = [tip for tip in tips if not holds(project, [parent, *set(tips) - {tip}], tip)]
    # The user may have amended or rebased an earlier landing of this same work.
    landed_before = {tip for landing in history.landings for tip in landing.all_tips}
    if tree == tree_of(project, parent) and landed_before.issuperset(merged):
        return parent
    return scratch.commit(tree, parent, merged, options.message or _message(rehearsal, history, names, bool(merged)))


def _message(rehearsal: Rehearsal, history: History, names: list[str], is_merge: bool) -> str:
    """It lists the tasks that these teammates have completed since their work last landed."""
    team = rehearsal.team
    since = {name: landing.at for landing in history.landings_in([rehearsal.destination.onto]) for name in landing.tips}
    tasks = [
        task
        for task in team.board.all()
        if task.status == Status.COMPLETED
        and task.owner in names
        and task.ours.get("completedAt", 0) > since.get(task.owner or "", 0)
    ]
    subjects = [one_line(task.subject, 200) for task in tasks]
    joined = "; ".join(subjects)
    if is_merge:
        title = f"Merge the work of {some(names)}"
    elif subjects and len(joined) <= SUBJECT_WIDTH:
        title = joined
    elif team.config.goal.strip() and (len(names) > 1 or not subjects):
        title = one_line(team.config.goal.strip().splitlines()[0], SUBJECT_WIDTH)
    elif subjects:
        title = one_line(joined, SUBJECT_WIDTH)
    else:
        title = f"Add the work of {some(names)}"
    lines = [f"- {subject} ({task.owner})" for subject, task in zip(subjects, tasks, strict=True)]
    return "\n".join([title, "", *lines]).strip()


def _keep_snapshots(rehearsal: Rehearsal) -> list[str]:
    """What was uncommitted has landed, so it is now committed in its worktree too. Returns what went wrong."""
    notes = []
    for step in rehearsal.steps:
        snapshot = step.work.snapshot
        if not snapshot or not snapshot.is_dirty:
            continue
        try:
            with worktree_lock(rehearsal.team, step.work.name):
                snapshot.keep()
        except EXPECTED as error:
            notes.append(f"The work of {step.work.name} has landed, but its worktree may not show it: {explain(error)}")
    return notes
