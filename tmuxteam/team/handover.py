"""Carry work from one member's worktree to another's, along the board's dependencies."""

from tmuxteam.base.errors import EXPECTED, TeamError, explain
from tmuxteam.base.text import one_line, some, valid_unicode
from tmuxteam.store.board import Status, Task
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.team.actor import notify
from tmuxteam.worktrees.checkouts import has_changes
from tmuxteam.worktrees.snapshots import is_made
from tmuxteam.worktrees.updates import Update, Updater, commit_work


def how_to_merge(member: Member, commit: str, teammate: str = "") -> str:
    """The sentence that tells a member how to take in a commit that does not merge by itself."""
    if not member.traits.is_agent:
        return f"Commit your changes, run `git merge {commit}`, resolve any conflicts and commit."
    arguments = f' with teammate "{teammate}"' if teammate else ""
    return (
        f"Call Sync{arguments}, which does `git merge {commit}` for you, and edit away any conflicts that it marks. "
        "The merge is committed when you complete a task or end your turn."
    )


def hand_over(team: Team, owner: Member, task: Task) -> str | None:
    """Commit the work of a task that was finished in a worktree."""
    if not is_made(team, owner):
        return None
    snapshot = commit_work(team, owner, f"Task {task.id}: {one_line(task.subject, 200)}")
    for sentence in snapshot.left_out:
        team.log(owner.name, "note", valid_unicode(f"Left out of the commit for task #{task.id}: {sentence}"))
    return snapshot.commit


def commit_turn(team: Team, name: str) -> str:
    """Commit what a member has changed in its turn. Returns what it should put right, if anything."""
    member = team.roster().find(name)
    if not member or not is_made(team, member):
        return ""
    try:
        snapshot = commit_work(team, member, f"Work of {name}")
        _pass_on_fixes(team, member, snapshot.commit)
    except EXPECTED as error:
        return f"Your work could not be committed. {explain(error)}"
    if snapshot.left_out:
        return f"A part of your work cannot be committed, and so cannot land. {' '.join(snapshot.left_out)}"
    return ""


def _pass_on_fixes(team: Team, author: Member, commit: str) -> None:
    """What a member changes after its last task is completed belongs to that task, unless it has begun another."""
    assert author.worktree
    if author.worktree.refused or any(task.status == Status.IN_PROGRESS for task in team.board.open(author.name)):
        return
    tasks = team.board.all()
    done = [task for task in tasks if task.owner == author.name and task.ours.get("commit")]
    if not done or max(done, key=lambda task: task.ours.get("completedAt", 0)).ours["commit"] == commit:
        return
    with team.board.lock():
        for task in filter(None, (team.board.find(each.id) for each in done)):
            task.ours["commit"] = commit
            team.board.save(task)
    ids = {task.id for task in done}
    started = [task for task in tasks if task.status == Status.IN_PROGRESS and ids.intersection(task.blocked_by)]
    for member in team.roster().members:
        if member.worktree and any(task.owner == member.name for task in started):
            news = f"{author.name} has changed the work that your task builds on."
            notify(team, member.name, f"{news} {how_to_merge(member, commit, author.name)}")


def take_over(team: Team, name: str, task: Task) -> list[str]:
    """Bring what has been merged, and the work that a task depends on, into its owner's worktree.

    Returns what the owner must know.
    """
    roster = team.roster()
    member = roster.find(name)
    sources = _sources(team, task)
    if member and is_made(team, member):
        return list(map(valid_unicode, _update_worktree(team, member, sources)))
    notes = []
    for earlier in sources:
        author = roster.find(earlier.owner or "")
        if earlier.ours.get("commit") and author and author.worktree:
            where = author.worktree.path
            notes.append(f"{_work_of(earlier)} is in {where}, and reaches this checkout with `tmuxteam merge`.")
    return notes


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


def _update_worktree(team: Team, member: Member, sources: list[Task]) -> list[str]:
    project = team.config.project
    from_checkout = [task for task in sources if not task.ours.get("commit")]  # where only the user commits
    notes = []
    try:
        updater = Updater(team, member)
        if from_checkout and has_changes(project):
            notes += [
                f"{_work_of(task)} may be uncommitted in {project}. If so, you lack it." for task in from_checkout
            ]
        if from_checkout or updater.lacks_merged_work():
            update = updater.take_target(may_commit=True)
            notes += _trouble(member, f"What is new on {updater.target_name}", update)
        for task in sources:
            if task.ours.get("commit"):
                update = updater.take_work(task.ours["commit"], f"Take over task {task.id}")
                notes += _trouble(member, _work_of(task), update, task.owner or "")
    except (TeamError, OSError) as error:
        notes.append(f"Your worktree may lack earlier work that this task needs: {explain(error)}")
    return notes


def _trouble(member: Member, what: str, update: Update, teammate: str = "") -> list[str]:
    if update.state in ("current", "updated"):
        return []
    advice = how_to_merge(member, update.commit, teammate)
    return [f"{what} is not in your worktree, since it conflicts with yours in {some(update.files)}. {advice}"]


def _work_of(task: Task) -> str:
    return f"The work of task #{task.id} by {task.owner}"
