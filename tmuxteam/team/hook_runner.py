"""Run hooks with Claude Code's payload and environment. Run as a program, this sees one background hook through."""

import logging
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from tmuxteam.base import shell
from tmuxteam.base.errors import EXPECTED, TeamError, explain
from tmuxteam.base.files import load, locked, save
from tmuxteam.base.runs import RUN_VARIABLE
from tmuxteam.base.specs import Hook
from tmuxteam.base.startup import PYTHON
from tmuxteam.base.terms import LEAD
from tmuxteam.base.text import printable
from tmuxteam.config.settings import load_settings
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.team.actor import notify
from tmuxteam.team.hook_outcome import Outcome
from tmuxteam.team.hook_output import STDOUT_BYTES, HookResult, describe_failure, read_result
from tmuxteam.worktrees import hook_paths, own_code

KEPT_BACKGROUND_RESULTS = 10

# A pane shows this logger's warnings, and a command prints them on standard error.
log = logging.getLogger(__name__)


class _BackgroundJob(msgspec.Struct):
    team: str
    root: str
    name: str
    hook: Hook
    script: str
    payload: dict[str, Any]


def run(
    team: Team, name: str, hooks: list[Hook], details: dict[str, Any], give_up: Callable[[], bool] | None
) -> Outcome:
    """Start the background hooks of one event, and wait for the others."""
    member = team.roster().find(name)
    payload = details | _common_payload(team, member, hooks[0].event)
    env = _environment(team, name, member)
    awaited = []
    for hook in hooks:
        if hook.background:
            job = _BackgroundJob(team.name, str(team.root), name, hook, _script(team, member, hook), payload)
            _start_in_background(job, env)
        else:
            awaited.append(hook)
    commands = [_command(_script(team, member, hook), hook.timeout) for hook in awaited]
    try:
        finished = shell.run(commands, payload["cwd"], msgspec.json.encode(payload), env, give_up)
    except shell.GaveUp:
        return Outcome()
    except ValueError as error:  # a NUL character in a command
        raise TeamError(f"A {hooks[0].event} hook cannot be started: {error}. Correct its command.") from None
    results = []
    for hook, done in zip(awaited, finished, strict=True):
        result = read_result(hook, done)
        _report(team, name, hook, result)
        results.append(result)
    return _combine(results)


def _script(team: Team, member: Member | None, hook: Hook) -> str:
    if member and member.worktree:
        return hook_paths.for_worktree(hook.command, team.config.project, member.worktree.path)
    return hook.command


def _command(script: str, seconds: float) -> shell.Command:
    # The PATH may lead into a worktree, where a teammate could put a shell of its own.
    return shell.Command(["/bin/sh", "-c", script], seconds, STDOUT_BYTES)


def _common_payload(team: Team, member: Member | None, event: str) -> dict[str, Any]:
    if member is None:
        return {
            "session_id": team.name,
            "transcript_path": str(team.events.path),
            "cwd": team.config.cwd,
            "hook_event_name": event,
        }
    payload = {
        "session_id": member.session_id,
        "transcript_path": str(team.file_of(member.name, "transcript.jsonl")),
        "cwd": member.cwd,
        "hook_event_name": event,
        "permission_mode": member.acting_mode,
    }
    if member.name != LEAD:
        payload |= {"teammate_name": member.name, "team_name": team.name}
    return payload


def _environment(team: Team, name: str, member: Member | None) -> dict[str, str]:
    env = dict(os.environ)
    if RUN_VARIABLE not in env:  # a member's process has the settings' variables already
        env |= load_settings(Path(team.config.cwd), team.config.trusted).env
    env |= {"CLAUDE_PROJECT_DIR": team.config.project, "TMUXTEAM_TEAM": team.name, "TMUXTEAM_AGENT": name}
    if member and member.worktree:
        env = own_code.environment(team.config.project, member.worktree.path, env)
        env["CLAUDE_PROJECT_DIR"] = member.worktree.path
    else:
        env = own_code.users_environment(env)  # the caller may be a member that has a worktree
    current_run = team.run()
    if current_run:
        # Cleanup looks for this variable, so whatever a hook leaves running ends with its member or the team.
        slot = member.slot if member else 0
        env[RUN_VARIABLE] = msgspec.structs.replace(current_run, slot=slot).encode()
    return env


def _report(team: Team, name: str, hook: Hook, result: HookResult) -> None:
    notes = [describe_failure(hook, failure) for failure in result.failures]
    if result.message:
        notes.append(f"A {hook.event} hook says: {result.message}")
    for note in notes:
        team.log(name, "note", note)
        log.warning("%s", printable(note))


def _combine(results: list[HookResult]) -> Outcome:
    outcome = Outcome(
        blocked="\n".join(result.refusal for result in results if result.refusal),
        context="\n".join(result.context for result in results if result.context),
    )
    for result in results:
        outcome.halt = result.halt or outcome.halt
        outcome.decisions |= result.decisions
        if result.new_input is not None:
            outcome.new_input = result.new_input
    return outcome


def _start_in_background(job: _BackgroundJob, env: dict[str, str]) -> None:
    """The hook gets a process of its own to wait for it, because the caller may be a command that exits at once."""
    with tempfile.TemporaryFile() as source:
        source.write(msgspec.json.encode(job))
        source.seek(0)
        subprocess.Popen(
            [*PYTHON, __name__],
            env=env,
            stdin=source,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


def _finish_in_background(team: Team, job: _BackgroundJob) -> None:
    hook = job.hook
    seconds = hook.timeout if hook.wakes else math.inf  # Claude Code lets an `async` hook outlive its timeout
    [done] = shell.run([_command(job.script, seconds)], job.payload["cwd"], msgspec.json.encode(job.payload))
    result = read_result(hook, done)
    _report(team, job.name, hook, result)
    for_model = [result.message, result.context]
    objection = result.refusal or result.halt
    member = team.roster().find(job.name)
    if objection:
        note = f"A {hook.event} hook objected, but ran in the background, so it blocked nothing: {objection}"
        team.log(job.name, "note", note)
        if member and hook.wakes and done.code == 2:
            notify(team, member.name, note)
        else:
            for_model.append(note)
    if member and any(for_model):
        _keep_background_context(team, member.name, "\n".join(filter(None, for_model)))


def _context_file(team: Team, name: str) -> Path:
    return team.file_of(name, "hook-context.json")


def _keep_background_context(team: Team, name: str, text: str) -> None:
    """Keep text for the member's next tool result. Mail would cost a model call."""
    path = _context_file(team, name)
    with locked(path.with_suffix(".lock")):
        kept = load(path, list[str]) or []
        save(path, [*kept, text][-KEPT_BACKGROUND_RESULTS:])


def take_background_context(team: Team, name: str) -> list[str]:
    """What background hooks have said to a member since the last call."""
    path = _context_file(team, name)
    if not path.exists():
        return []
    with locked(path.with_suffix(".lock")):
        kept = load(path, list[str]) or []
        path.unlink(missing_ok=True)
    return kept


def main() -> None:
    job = msgspec.json.decode(sys.stdin.buffer.read(), type=_BackgroundJob)
    team = Team(job.team, Path(job.root))
    try:
        _finish_in_background(team, job)
    except EXPECTED as error:
        team.log(job.name, "note", describe_failure(job.hook, f"failed in the background: {explain(error)}"))


if __name__ == "__main__":
    main()
