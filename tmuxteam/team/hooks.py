"""Choose and run the user's hooks for an event. Never call this under a lock, since a hook may use the team."""

import re
from collections.abc import Callable
from typing import Any

from tmuxteam.base.specs import Hook
from tmuxteam.config.rules import FORMER_NAMES
from tmuxteam.store.team import Team
from tmuxteam.team.hook_outcome import Outcome


def run_hooks(
    team: Team,
    name: str,
    event: str,
    give_up: Callable[[], bool] | None = None,
    touches: Callable[[str], bool] | None = None,
    **payload: Any,
) -> Outcome:
    """Run an event's hooks for a member or the user.

    The hooks are killed as soon as `give_up` is true. `touches` says whether the permission rule in a hook's `if`
    matches the tool call. Without it, such a hook always runs.
    """
    configured = team.config.policy.hooks
    chosen = [hook for hook in configured if hook.event == event and _applies(hook, payload.get("tool_name"), touches)]
    collect_background = event == "PostToolUse" and any(hook.background for hook in configured)
    if not chosen and not collect_background:
        return Outcome()
    # Most teams have no hooks, and `task` starts faster without the imports that running one takes.
    from tmuxteam.team import hook_runner

    outcome = Outcome()
    if chosen:
        outcome = hook_runner.run(team, name, _without_duplicates(chosen), payload, give_up)
    if collect_background:
        outcome.context = "\n".join([outcome.context, *hook_runner.take_background_context(team, name)]).strip()
    return outcome


def _applies(hook: Hook, tool: str | None, touches: Callable[[str], bool] | None) -> bool:
    if tool is None:
        return True
    names = [tool, *(former for former, current in FORMER_NAMES.items() if current == tool)]
    if not any(_matches(hook.matcher, name) for name in names):
        return False
    if hook.only_if and touches:
        return touches(hook.only_if)
    return True


def _matches(matcher: str, tool: str) -> bool:
    """As in Claude Code, a matcher is a list of exact names, or else a regular expression that is found anywhere."""
    if re.fullmatch(r"[\w\s|,-]+", matcher):
        return tool in re.split(r"\s*[|,]\s*", matcher)
    return bool(re.search(matcher.lstrip("*"), tool))


def _without_duplicates(hooks: list[Hook]) -> list[Hook]:
    """A command that applies twice runs once, with the longer time limit. A background copy is another hook."""
    unique: dict[tuple[str, bool, bool, bool], Hook] = {}
    for hook in hooks:
        key = (hook.command, hook.background, hook.wakes, hook.blocks_on_failure)
        if key not in unique or hook.timeout > unique[key].timeout:
            unique[key] = hook
    return list(unique.values())
