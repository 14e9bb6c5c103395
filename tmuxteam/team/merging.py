"""Merging and syncing on someone's word: who may, and who is told. The CLI and the tools both use this."""

import hashlib
import os
from dataclasses import dataclass, field

from tmuxteam.base.errors import TeamError
from tmuxteam.base.processes import alive
from tmuxteam.base.terms import SYSTEM, Mode, Progress
from tmuxteam.base.text import count, some, valid_unicode
from tmuxteam.store.mailbox import Message
from tmuxteam.store.requests import Request
from tmuxteam.team.actor import Actor
from tmuxteam.team.approvals import await_verdict, file_request
from tmuxteam.team.handover import how_to_merge
from tmuxteam.worktrees.history import record_given
from tmuxteam.worktrees.landing import MergeOptions, land, run_check, tidy_up
from tmuxteam.worktrees.rehearsal import Conflict, Rehearsal, Step, rehearse
from tmuxteam.worktrees.snapshots import is_made

MOST_LISTED = 50  # commits or files of one teammate


@dataclass
class MergeOutcome:
    rehearsal: Rehearsal
    commit: str = ""  # where the branch is now, if anything landed
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        rehearsal = self.rehearsal
        team = f"team {rehearsal.team.name}"
        if not self.commit:
            return f"No member of {team} has unmerged work."
        where = rehearsal.destination.name
        return f"Merged the work of {', '.join(rehearsal.names)} ({team}) into {where}, at {self.commit[:8]}."


def checks_for(actor: Actor, given: str | None) -> list[str]:
    """Only a person can replace the team's check. Anyone else's is run as well."""
    commands = [actor.team.config.check, given]
    if actor.is_person and given is not None:
        commands = [given]
    return [command for command in dict.fromkeys(commands) if command]


def merge(
    actor: Actor, names: list[str], options: MergeOptions, progress: Progress, call: str = "", must_ask: bool = False
) -> MergeOutcome:
    """Land all the named work, or none. `call` is the tool call that wants it, and `must_ask` holds even in bypass."""
    team = actor.team
    actor.must_lead("merge")
    rehearsal = rehearse(team, names, options.to, options.force)
    if rehearsal.refusals or rehearsal.conflicts:
        reasons = rehearsal.refusals + [_hand_to_team(rehearsal, each) for each in rehearsal.conflicts]
        raise TeamError("\n".join([f"Nothing of team {team.name} was merged.", *reasons]))
    outcome = MergeOutcome(rehearsal, notes=rehearsal.notes)
    if rehearsal.steps:
        if must_ask or (not actor.is_person and actor.as_member().acting_mode != Mode.BYPASS):
            _ask_user(actor, rehearsal, options, call or f"merge-{os.getpid()}")
        landed = land(rehearsal, options, progress)
        outcome.commit = landed.commit
        outcome.notes += landed.notes
    if team.ended:
        tidy_up(team)
    elif outcome.commit:
        team.log(actor.name, "note", outcome.summary)
    return outcome


def dry_run(actor: Actor, names: list[str], options: MergeOptions, progress: Progress) -> Rehearsal:
    """A check that fails is among the refusals."""
    rehearsal = rehearse(actor.team, names, options.to, options.force)
    if options.checks and rehearsal.steps and not rehearsal.refusals and not rehearsal.conflicts:
        try:
            run_check(rehearsal, options.checks, progress)
        except TeamError as error:
            rehearsal.refusals.append(str(error))
    return rehearsal


def describe(rehearsal: Rehearsal) -> str:
    """What a merge would land, and where it would conflict."""
    team = rehearsal.team.name
    if not rehearsal.steps:
        return f"No member of team {team} has unmerged work."
    lines = [f"Team {team}, into {rehearsal.destination.name}:"]
    for step in rehearsal.steps:
        lines += _describe_step(step)
    return "\n".join(lines + [_describe_conflict(conflict) for conflict in rehearsal.conflicts])


def _describe_step(step: Step) -> list[str]:
    heading = f"{step.work.name}: {count(len(step.commits), 'commit')}, {count(len(step.files), 'file')}"
    if step.work.is_dirty:
        heading += ", uncommitted work included"
    lines = [heading]
    for entries in (step.commits, [str(change) for change in step.files]):
        lines += [f"  {entry}" for entry in entries[:MOST_LISTED]]
        if len(entries) > MOST_LISTED:
            lines.append(f"  and {len(entries) - MOST_LISTED:,} more")
    return lines


def _describe_conflict(conflict: Conflict) -> str:
    return f"The work of {conflict.name} conflicts in {some(conflict.files, MOST_LISTED)} with {conflict.against}."


def _hand_to_team(rehearsal: Rehearsal, conflict: Conflict) -> str:
    """Tell a teammate of its conflict, once. Returns what whoever wanted to merge should know."""
    team = rehearsal.team
    member = team.roster().get(conflict.name)
    assert member.worktree
    commit = conflict.commit
    if not conflict.teammate:
        record_given(team, commit)
    if not alive(member.process):
        folder = f"in {member.worktree.path}" if is_made(team, member) else f"on the branch {member.worktree.branch}"
        return (
            f"{_describe_conflict(conflict)} Bring {member.name} back with `tmuxteam resume` and merge again, so that "
            f"it resolves that, or run `git merge {commit}` {folder} yourself."
        )
    if (
        conflict.teammate
        or rehearsal.destination.branch in ("", member.worktree.target)
        or rehearsal.destination.is_new
    ):
        advice = how_to_merge(member, commit, conflict.teammate)
    else:  # Sync would bring in the target branch, and this is another
        advice = f"Run `git merge {commit}`, and resolve the conflicts."
    text = (
        f"Your work cannot be merged: it conflicts in {some(conflict.files, MOST_LISTED)} with {conflict.against}. "
        f"Resolve that so that both changes hold. {advice}"
    )
    tips = [tip for step in rehearsal.steps if step.work.name == member.name for tip in step.tips]
    notice_id = "conflict-" + hashlib.sha256(" ".join([commit, *tips]).encode()).hexdigest()[:16]
    if not team.mailbox(member.name).holds(notice_id):
        team.post(Message(SYSTEM, member.name, valid_unicode(text), "notice", id=notice_id))
    return f"{_describe_conflict(conflict)} {member.name} has been told to resolve it. Merge again when it has."


def _ask_user(actor: Actor, rehearsal: Rehearsal, options: MergeOptions, call: str) -> None:
    """No rule, hook or earlier answer can stand in for this. What lands is exactly what the user was shown."""
    team = actor.team
    parts = [describe(rehearsal), *rehearsal.notes]
    parts += [f"It first runs this check: {command}" for command in options.checks]
    if options.squash:
        parts.append("It lands as one commit.")
    if options.message:
        parts.append(f"The commit's message: {options.message}")
    parts.append(f"`tmuxteam diff` shows the changes. Merged, they are commit {rehearsal.result[:12]}.")
    body = valid_unicode("\n".join(parts))
    title = f"Merge the work of {some(rehearsal.names, 5)} into {rehearsal.destination.name}"
    verdict = await_verdict(team, file_request(team, Request(actor.name, "permission", title, body, call)))
    if verdict.by == SYSTEM:
        raise TeamError(f"Nothing was merged. {verdict.reason}")
    if not verdict.approved:
        raise TeamError(f"Nothing was merged: the user said no. {verdict.reason}".strip())
