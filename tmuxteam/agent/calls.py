"""Running the tool calls of a reply, and writing down a result for each."""

from functools import partial

from tmuxteam.agent.presence import Presence
from tmuxteam.agent.transcript import Heard, Started, Transcript
from tmuxteam.base import interrupts
from tmuxteam.base.terms import State
from tmuxteam.base.text import clip, one_line
from tmuxteam.model.frames import Block
from tmuxteam.team.turns import TurnTracker
from tmuxteam.tools.base import Tool, ToolCall, ToolResult
from tmuxteam.tools.gate import Gate
from tmuxteam.tools.registry import LEAD_TOOLS, TEAM_TOOLS

RESULT_CHARACTERS = 64_000
CUT_OFF = "This call was cut off, and may have had none, some or all of its effect. Check before you repeat it."
NOT_RUN = "This call was not run, because the turn was interrupted before it."
INCOMPLETE = "Your reply stopped early ({}), as at the output limit, so nothing in it was run. Go on in smaller steps."


class CallRunner:
    def __init__(self, gate: Gate, transcript: Transcript, turns: TurnTracker, presence: Presence) -> None:
        self._gate = gate
        self._transcript = transcript
        self._turns = turns
        self._presence = presence

    def run(self, block: Block, stop_reason: str) -> None:
        if stop_reason == "tool_use":
            call = ToolCall(block["id"], block["name"], block["input"])
            result = self._gate.call(call, partial(self._announce, call), partial(self._record_start, call))
        else:
            result = ToolResult(INCOMPLETE.format(stop_reason), failed=True)
        self._answer(block, result)
        self._presence.log()

    def close_open_calls(self) -> None:
        """The API takes a history only if every call has a result."""
        for block in self._transcript.open_calls():
            why = CUT_OFF if block["id"] == self._transcript.started else NOT_RUN
            self._answer(block, ToolResult(why, failed=True))

    def _announce(self, call: ToolCall, tool: Tool) -> None:
        title = one_line(self._gate.workspace.show(tool.title()), 200)
        self._presence.emit("tool", f"{call.name} {title}".strip())
        if type(tool) not in TEAM_TOOLS + LEAD_TOOLS:  # it may take long, so new teammates must not wait for it
            self._turns.actor.start_added()
        if not tool.only_talks:
            self._turns.note_work()
            self._presence.log()
        self._turns.set_state(State.WORKING)

    def _record_start(self, call: ToolCall) -> None:
        interrupts.check()
        self._transcript.add(Started(call.id))

    def _answer(self, block: Block, result: ToolResult) -> None:
        text = clip(result.text, RESULT_CHARACTERS).encode(errors="replace").decode() or "[No output]"
        answer = {"type": "tool_result", "tool_use_id": block["id"], "content": text}
        if result.failed:
            answer["is_error"] = True
        self._transcript.add(Heard([answer]))
        events = self._gate.workspace.events
        while events:
            self._presence.show(events.pop(0))
        last_lines = "\n".join(text[-600:].split("\n")[-4:])
        if result.failed:
            self._presence.emit("result", last_lines, "error")
        elif block["name"] == "Bash":
            self._presence.emit("result", last_lines)
