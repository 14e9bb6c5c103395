"""A member's side of the Messages API: what it sends, and what it keeps of each reply."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tmuxteam.agent import compaction, prompts
from tmuxteam.agent.transcript import Begin, Replied, Transcript, Turn, text_block, without_loose_ends
from tmuxteam.base.specs import Role
from tmuxteam.base.terms import LEAD
from tmuxteam.config.context import Context
from tmuxteam.config.roles import Roles
from tmuxteam.model.client import ModelClient, ModelError, TooLong
from tmuxteam.model.frames import Delta, Paused, Reply
from tmuxteam.tools.gate import Toolbox

REPLY_TOKENS = 32_000
MOST_OVERFLOWS = 4
CACHED = {"cache_control": {"type": "ephemeral"}}


class Conversation:
    def __init__(self, toolbox: Toolbox, role: Role, context: Context, client: ModelClient) -> None:
        self.team, self.name = toolbox.team, toolbox.actor.name
        self.transcript = Transcript(self.team.file_of(self.name, "transcript.jsonl"))
        self.client = client
        self._toolbox, self._role, self._context = toolbox, role, context
        self._model = self.team.roster().get(self.name).model
        self._window = compaction.WORKING_WINDOW
        self._overflows = 0

    def begin(self, opening: str = "") -> None:
        member = self.team.roster().get(self.name)
        skills = ((name, skill.description) for name, skill in self._toolbox.workspace.skills.items())
        roles = Roles(Path(self.team.config.cwd)).by_name.values() if self.name == LEAD else ()
        shared = [
            prompts.duties(self.name),
            prompts.CRAFT,
            prompts.catalogue("Roles for Agent's subagent_type:", ((role.name, role.description) for role in roles)),
            prompts.catalogue("Skills, which the Skill tool loads:", skills),
            self._context.instructions(),
        ]
        system = [
            text_block("\n\n".join(filter(None, shared))) | CACHED,
            text_block(prompts.situation(self.team, member, self._role)),
        ]
        content = [text_block(text) for text in (prompts.introduction(self.team, member), opening) if text]
        self.transcript.add(Begin(system, self._toolbox.definitions(), content))

    @property
    def is_full(self) -> bool:
        return not self.transcript.server_calls() and compaction.is_full(self.transcript, self._window)

    def compact(self, on_progress: Callable[[Delta | Paused], None]) -> None:
        def ask(messages: list[Turn]) -> Reply:
            self._send(messages, tool_choice={"type": "none"})
            return self.client.reply(lambda frame: on_progress(frame) if isinstance(frame, Paused) else None)

        self.begin(compaction.condense(self.team, self.transcript, ask, self._overflows))

    def send(self) -> None:
        self._send(self.transcript.messages)

    def receive(self, on_progress: Callable[[Delta | Paused], None]) -> Replied | None:
        """The reply as it is to be kept, or None if the history must shrink first."""
        try:
            reply = self.client.reply(on_progress)
            if reply.stop_reason == "model_context_window_exceeded":
                raise TooLong("the reply ran past the end of the context window")
        except TooLong:
            self._overflows = (self._overflows + 1) % (MOST_OVERFLOWS + 1)
            if not self._overflows:
                raise
            return None
        self._overflows, self._window = 0, reply.context_window
        if reply.stop_reason == "refusal":
            raise ModelError("the model declined to answer (stop reason: refusal)")
        goes_on = reply.stop_reason in ("pause_turn", "tool_use")
        return Replied(
            reply.content if goes_on else without_loose_ends(reply.content), reply.stop_reason, reply.context_tokens
        )

    def _send(self, messages: list[Turn], **options: Any) -> None:
        assert self.transcript.head
        *earlier, last = messages
        if last["role"] == "user":
            last = {"role": "user", "content": [*last["content"][:-1], last["content"][-1] | CACHED]}
        if self._role.effort:
            options["output_config"] = {"effort": self._role.effort}
        head = self.transcript.head
        body = {
            "model": self._model,
            "stream": True,
            "max_tokens": min(REPLY_TOKENS, self._window // 4),
            "tools": head.tools,
        }
        self.client.request(body | {"system": head.system, "messages": [*earlier, last]} | options)
