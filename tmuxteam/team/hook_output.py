"""Read a hook's exit code and output as Claude Code does, except that a garbled refusal still refuses."""

import re
from typing import Any

import msgspec

from tmuxteam.base.shell import Finished
from tmuxteam.base.specs import Hook
from tmuxteam.base.text import clip, one_line

STDOUT_BYTES = 16 * 1024 * 1024
FEEDBACK_CHARACTERS = 24_000
REFUSALS = ("block", "deny", "reject")
# These find JSON that a shell has stripped of its quotes, too.
_KEY = r"""[{,][\s\\"']*"""
_COLON = r"""[\s\\"']*:[\s\\"']*"""
LOOKS_LIKE_JSON = re.compile(rf"\A{{|{_KEY}(decision|continue|hookSpecificOutput){_COLON}")
LOOKS_LIKE_REFUSAL = re.compile(
    rf"{_KEY}((permission)?decision{_COLON}({'|'.join(REFUSALS)}|ask)|continue{_COLON}false)", re.IGNORECASE
)


class HookResult(msgspec.Struct):
    """What one hook said."""

    refusal: str = ""
    halt: str = ""
    decisions: set[str] = set()
    new_input: dict[str, Any] | None = None
    context: str = ""
    message: str = ""  # its `systemMessage`, which is for the user
    failures: list[str] = []  # each completes the sentence "The hook ..."

    def refuse(self, reason: object) -> None:
        if not self.refusal:
            self.refusal = _feedback(reason) or "A hook refused, and gave no reason."


def read_result(hook: Hook, done: Finished) -> HookResult:
    result = HookResult()
    _read_stdout(hook, done.stdout.lstrip("\ufeff").strip(), result)
    stderr = done.stderr.strip()
    if done.code == 2:
        result.refuse(stderr)
    elif done.code is None:
        result.failures.append(f"timed out after {hook.timeout:g} s. {stderr}")
    elif done.code in (126, 127):
        result.failures.append(f"could not be run (exit code {done.code}). {stderr}")
    elif done.code != 0:
        result.failures.append(f"failed with exit code {done.code}. {stderr}")
    if result.failures and hook.blocks_on_failure:
        result.refuse(describe_failure(hook, result.failures[0]))
    return result


def describe_failure(hook: Hook, failure: str) -> str:
    return f"The {hook.event} hook `{one_line(hook.command, 200)}` {clip(failure.strip(), 2000)}"


def _feedback(value: object) -> str:
    return clip(str(value or "").strip(), FEEDBACK_CHARACTERS)


def _read_stdout(hook: Hook, text: str, result: HookResult) -> None:
    try:
        output = msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        refuses = bool(LOOKS_LIKE_REFUSAL.search(text))
        if not refuses and not LOOKS_LIKE_JSON.search(text):
            return
        failure = f"printed output that cannot be read as one JSON object ({error})."
        result.failures.append(failure)
        # A refusal may have been in the part that was cut out.
        if refuses or len(text.encode()) > STDOUT_BYTES:
            result.refuse(f"{describe_failure(hook, failure)} It counts as a refusal:\n{text}")
        return
    specific = output.get("hookSpecificOutput") or {}
    if not isinstance(specific, dict):
        result.failures.append("printed a hookSpecificOutput that is not an object.")
        if LOOKS_LIKE_REFUSAL.search(str(specific)):
            result.refuse(specific)
        specific = {}
    _read_decisions(output, specific, result)
    if str(output.get("continue")).lower() == "false":
        result.halt = _feedback(output.get("stopReason")) or "A hook said to stop."
    _read_rewrites(hook, specific, result)
    result.context = _feedback(specific.get("additionalContext"))
    result.message = _feedback(output.get("systemMessage"))


def _read_decisions(output: dict[str, Any], specific: dict[str, Any], result: HookResult) -> None:
    """A refusal counts under any key and in any case. A permission counts only as Claude Code spells it."""
    reason = specific.get("permissionDecisionReason") or output.get("reason") or output.get("permissionDecisionReason")
    places = [
        (output, "decision", "approve"),
        (specific, "permissionDecision", "allow"),
        (output, "permissionDecision", None),
        (specific, "decision", None),
    ]
    for fields, key, word_that_allows in places:
        value = fields.get(key)
        if value in (None, ""):
            continue
        word = str(value).strip().lower()
        if word in REFUSALS:
            result.refuse(reason)
        elif word == "ask":
            result.decisions.add("ask")
        elif value == word_that_allows:
            result.decisions.add("allow")
        else:
            result.failures.append(f"printed the {key} {one_line(repr(value), 60)}, which has no effect here.")


def _read_rewrites(hook: Hook, specific: dict[str, Any], result: HookResult) -> None:
    new_input = specific.get("updatedInput")
    if isinstance(new_input, dict):
        result.new_input = new_input
    elif new_input is not None:
        # The hook did not want the call to run as it was.
        result.refuse(describe_failure(hook, "printed an updatedInput that is not an object."))
    for key in ("updatedToolOutput", "updatedMCPToolOutput"):
        if key in specific:
            result.failures.append(f"printed {key}, which tmuxteam does not apply.")
