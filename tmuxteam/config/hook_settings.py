"""Read the `hooks` key of a settings file."""

import math
import re
import shlex
from pathlib import Path

from msgspec import field

from tmuxteam.base.errors import nearest
from tmuxteam.base.specs import Hook, Record
from tmuxteam.config.places import Source, choose, read_rules

TOOL_EVENTS = ("PreToolUse", "PostToolUse")
HOOK_EVENTS = ("TeammateIdle", "TaskCreated", "TaskCompleted", *TOOL_EVENTS)
HOOK_TYPES = ("command", "http", "prompt", "agent", "mcp_tool")
PROJECT_PLACEHOLDER = "${CLAUDE_PROJECT_DIR}"
SHELLS = {"bash": ["bash", "-c"], "powershell": ["pwsh", "-NoProfile", "-NonInteractive", "-Command"]}
COMMON_TOOLS = ("Agent", "Bash", "Edit", "Glob", "Grep", "Read", "Write")


class Handler(Record):
    type: str = "command"
    command: str = ""
    args: list[str] | None = None
    shell: str | None = None
    timeout: float = 600
    only_if: str = field(default="", name="if")
    background: bool = field(default=False, name="async")
    async_rewake: bool = False
    on_failure: str = "continue"


class MatcherGroup(Record):
    hooks: list[Handler]
    matcher: str = ""


def read_hooks(source: Source, events: dict[str, list[MatcherGroup]], anchor: Path, notes: list[str]) -> list[Hook]:
    """The hooks that tmuxteam runs. Each one that it will not run is named in `notes`."""
    hooks = []
    for event, groups in events.items():
        for group in groups:
            for handler in group.hooks:
                kind = choose(source, "type", handler.type, HOOK_TYPES)
                if event not in HOOK_EVENTS or kind != "command":
                    notes.append(f"{source.path}: tmuxteam does not run {event} hooks of type {kind}.")
                elif handler.only_if and event not in TOOL_EVENTS:
                    notes.append(f'{source.path}: a {event} hook with an "if" never runs, since that is for tools.')
                else:
                    matcher = _matcher(source, event, group.matcher.strip(), notes)
                    hooks.append(_hook(source, event, matcher, handler, anchor))
    return hooks


def _matcher(source: Source, event: str, matcher: str, notes: list[str]) -> str:
    if event not in TOOL_EVENTS:  # the other events have nothing to match
        return ""
    matcher = re.sub(r"\(\?<(?=\w)", "(?P<", matcher)  # JavaScript's spelling of a named group
    try:
        pattern = re.compile(matcher.lstrip("*"))
    except re.error as error:
        raise source.error(f"the matcher is not a regular expression: {error}.", event, "matcher") from None
    problem = f"{source.path}: the {event} matcher {matcher!r}"
    for tool in COMMON_TOOLS:
        if matcher.startswith(f"{tool}(") and not pattern.search(tool):
            notes.append(f'{problem} never matches {tool}. A matcher names tools, and a rule belongs in "if".')
    for name in re.split(r"\s*[|,]\s*", matcher):
        if name.islower() and name.title() in COMMON_TOOLS and name.title() not in matcher:
            notes.append(f"{problem} is case-sensitive.{nearest(name, COMMON_TOOLS)}")
    return matcher


def _hook(source: Source, event: str, matcher: str, handler: Handler, anchor: Path) -> Hook:
    if not 0 < handler.timeout < math.inf:
        raise source.error("a hook's timeout is a number of seconds above 0.", event, "timeout")
    on_failure = choose(source, "onFailure", handler.on_failure, ("continue", "block"))
    hook = Hook(event, _shell_command(source, event, handler), matcher, handler.timeout)
    hook.blocks_on_failure = on_failure == "block"
    if handler.only_if:
        [rule] = read_rules(source, [handler.only_if], anchor)
        hook.only_if = re.sub(r"^Task\b", "Agent", rule)
    if handler.async_rewake:
        # An idle hook that is waited for sends the teammate back to work too, and only so many times in a row.
        hook.wakes = event != "TeammateIdle"
        hook.background = hook.wakes
    else:
        hook.background = handler.background
    return hook


def _shell_command(source: Source, event: str, handler: Handler) -> str:
    """The handler's command, in whichever form it was given, as one line for `sh -c`."""
    if not handler.command.strip():
        raise source.error(f'a {event} hook has no "command".', event, "hooks")
    words = [handler.command, *(handler.args or [])]
    if any("\0" in word for word in words):
        raise source.error("a hook's command cannot hold a NUL character.", event, "command")
    if handler.args is not None:
        return "exec " + " ".join(_quote_with_placeholder(word) for word in words)
    if handler.shell is not None:
        program = SHELLS[choose(source, "shell", handler.shell, SHELLS)]
        return "exec " + shlex.join([*program, handler.command])
    return handler.command


def _quote_with_placeholder(word: str) -> str:
    """Quote a word so that the shell expands the project's folder in it, and nothing else."""
    quoted = []
    for part in re.split(f"({re.escape(PROJECT_PLACEHOLDER)})", word):
        if part == PROJECT_PLACEHOLDER:
            quoted.append(f'"{part}"')
        elif part:
            quoted.append(shlex.quote(part))
    return "".join(quoted) or "''"
