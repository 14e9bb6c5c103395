"""The board and the roster as a few lines of text, for models and for people."""

from itertools import islice

from tmuxteam.base.text import one_line
from tmuxteam.store.board import Status, Task
from tmuxteam.store.team import Team

LISTED_TASKS = 200


def task_line(team: Team, task: Task) -> str:
    status = str(task.status)
    if task.status != Status.COMPLETED:
        blockers = team.board.blockers(task)
        if blockers:
            status += f", blocked by {', '.join(f'#{other}' for other in blockers)}"
    line = f"#{task.id} [{status}] {one_line(task.subject, 200)}"
    if task.owner:
        line += f" ({task.owner})"
    return line


def list_tasks(team: Team, finished_too: bool = True) -> str:
    """As many tasks as are worth a model's reading: the unfinished first, then the latest."""
    numbers = team.board.numbers()
    shown = {int(task.id): task for task in islice(team.board.unfinished(), LISTED_TASKS)}
    if finished_too:
        latest = filter(None, (team.board.find(number) for number in reversed(numbers) if number not in shown))
        shown |= {int(task.id): task for task in islice(latest, LISTED_TASKS - len(shown))}
    lines = [task_line(team, shown[number]) for number in sorted(shown)]
    if len(numbers) > len(shown):
        lines.append(f"and {len(numbers) - len(shown):,} more")
    return "\n".join(lines) or "No tasks."


def list_members(team: Team) -> str:
    return "Members: " + ", ".join(f"{member.name} ({member.state})" for member in team.roster().members)
