from collections.abc import Callable
from functools import wraps
from typing import Any

import click
import msgspec

from tmuxteam.base.errors import TeamError
from tmuxteam.cli import options, output
from tmuxteam.cli.lookup import find_actor, find_any
from tmuxteam.store.board import Task, waiting_on
from tmuxteam.team.listings import task_line
from tmuxteam.team.tasks import Tasks

task_id = click.argument("task_id", metavar="ID", shell_complete=options.tasks)
after = click.option(
    "--after", multiple=True, metavar="ID", shell_complete=options.tasks, help="Wait for this task. Repeatable."
)


@click.group("task")
def command() -> None:
    """Use the task board.

    \b
    Examples:
      tmuxteam task add "Write the parser"
      tmuxteam task add "Test the parser" --after 1
      tmuxteam task claim --json
    """


def _facts(task: Task, waiting_on: list[str]) -> dict[str, Any]:

    return dict(msgspec.to_builtins(task), waitingOn=waiting_on)


def _on_one_task(operation: Callable[..., Task]) -> Callable[..., None]:
    """Make a command of a function that takes the board's operations and returns a task."""

    @options.acting
    @options.json
    @wraps(operation)
    def run(team_name: str | None, as_name: str | None, as_json: bool, **given: Any) -> None:

        tasks = Tasks(find_actor(team_name, as_name))
        task = operation(tasks, **given)
        if as_json:
            output.print_json(_facts(task, tasks.board.blockers(task)))
        else:
            output.say(task_line(tasks.team, task))
            if operation.__name__ in ("show", "claim") and task.description:
                output.say(task.description)

    return run


@command.command()
@click.argument("subject")
@click.option("--description", default="", metavar="D", help="What to do, in full. - reads standard input.")
@after
@click.option("--owner", metavar="NAME", shell_complete=options.members, help="Assign it at once.")
@_on_one_task
def add(tasks: Tasks, subject: str, description: str, after: tuple[str, ...], owner: str | None) -> Task:
    """Add a task."""
    return tasks.create(subject, options.read_text(description), after, owner)


@command.command("list")
@options.acting
@options.json
def list_(team_name: str | None, as_name: str | None, as_json: bool) -> None:
    """List the tasks."""

    tasks = find_any(team_name, ended_too=True).board.all()
    waits = waiting_on(tasks)
    if as_json:
        output.print_json([_facts(task, waits[task.id]) for task in tasks])
    elif tasks:
        rows = ((task.id, task.status, task.owner, " ".join(waits[task.id]), task.subject) for task in tasks)
        output.table(("ID", "STATUS", "OWNER", "BLOCKED BY", "SUBJECT"), rows)
    else:
        output.note("No tasks.")


@command.command()
@task_id
@_on_one_task
def show(tasks: Tasks, task_id: str) -> Task:
    """Show a task in full."""
    return tasks.board.get(task_id)


@command.command()
@click.argument("task_id", metavar="[ID]", required=False, shell_complete=options.tasks)
@_on_one_task
def claim(tasks: Tasks, task_id: str | None) -> Task:
    """Claim a task, or the next free one. Exits with 1 if there is none."""

    task = tasks.claim_next() if task_id is None else tasks.claim(task_id)
    if not task:
        raise TeamError(
            "There is nothing to claim: no pending task is free and unblocked, other than any that you gave back."
        )
    output.note(*tasks.bring_work(task))
    return task


@command.command()
@task_id
@_on_one_task
def done(tasks: Tasks, task_id: str) -> Task:
    """Complete a task, which unblocks those that wait for it."""
    return tasks.complete(task_id)


@command.command()
@task_id
@_on_one_task
def release(tasks: Tasks, task_id: str) -> Task:
    """Put a task back to pending, with no owner."""
    return tasks.release(task_id)


@command.command()
@task_id
@click.argument("name", shell_complete=options.members)
@_on_one_task
def assign(tasks: Tasks, task_id: str, name: str) -> Task:
    """Give a task to a member. Only the lead or the user can."""
    return tasks.assign(task_id, name)


@command.command()
@task_id
@click.option("--subject", metavar="S", help="The new subject.")
@click.option("--description", metavar="D", help="The new description. - reads standard input.")
@after
@click.option(
    "--not-after", multiple=True, metavar="ID", shell_complete=options.tasks, help="No longer wait for this task."
)
@_on_one_task
def edit(
    tasks: Tasks,
    task_id: str,
    subject: str | None,
    description: str | None,
    after: tuple[str, ...],
    not_after: tuple[str, ...],
) -> Task:
    """Change a task's text or dependencies."""
    if subject is None and description is None and not after and not not_after:
        raise click.UsageError("Say what to change: --subject, --description, --after or --not-after.")
    return tasks.edit(task_id, subject, description and options.read_text(description), after, not_after)


@command.command()
@task_id
@_on_one_task
def rm(tasks: Tasks, task_id: str) -> Task:
    """Remove a task, which frees those that wait for it."""
    return tasks.remove(task_id)
