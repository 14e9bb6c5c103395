"""A member's side of the Messages API: what it sends, and what it keeps of each reply."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tmuxteam.agent import compaction, prompts
from tmuxteam.agent.compaction import BYTES_PER_TOKEN
from tmuxteam.agent.transcript import Begin, Replied, Transcript, Turn, text_block, without_loose_ends
from tmuxteam.base.specs import Role
from tmuxteam.base.terms import LEAD
from tmuxteam.config.context import Context
from tmuxteam.config.roles import Roles
from tmuxteam.model.client import ModelClient, ModelError, TooLong
from tmuxteam.model.frames import Delta, Paused, Reply
from tmuxteam.store.mailbox import Message
from tmuxteam.team.envelopes import render_mail
from tmuxteam.tools.gate import Gate
from tmuxteam.tools.web import web_tools

REPLY_TOKENS = 32_000
MOST_OVERFLOWS = 4
LEAST_ROOM_BYTES = 2000  # a short message always fits
CACHED = {"cache_control": {"type": "ephemeral"}}


class Conversation:
    def __init__(self, gate: Gate, role: Role, context: Context, client: ModelClient) -> None:
        self.team = gate.workspace.actor.team
        self.name = gate.workspace.actor.name
        self.transcript = Transcript(self.team.file_of(self.name, "transcript.jsonl"))
        self.client = client
        self._gate = gate
        self._role = role
        self._context = context
        self._member = self.team.roster().get(self.name)
        self._window = compaction.WORKING_WINDOW
        self._overflows = 0  # requests in a row that the API refused as too long

    def begin(self, opening: Sequence[str] = ()) -> None:
        member = self.team.roster().get(self.name)
        skills = [(name, skill.description) for name, skill in self._gate.workspace.skills.items()]
        roles = []
        if self.name == LEAD:
            roles = [(role.name, role.description) for role in Roles(Path(self.team.config.cwd)).by_name.values()]
        shared = [
            prompts.duties(self.name),
            prompts.CRAFT,
            prompts.catalogue("Roles for Agent's subagent_type:", roles),
            prompts.catalogue("Skills, which the Skill tool loads:", skills),
            self._context.instructions(),
        ]
        system = [
            text_block("\n\n".join(filter(None, shared))) | CACHED,
            text_block(prompts.situation(self.team, member, self._role)),
        ]
        content = [text_block(text) for text in (prompts.introduction(self.team, member), *opening)]
        tools = [*self._gate.toolbox.definitions(), *web_tools(self._gate.permissions)]
        self.transcript.add(Begin(system, tools, content))

    @property
    def must_restart(self) -> bool:
        """Whether the history is full, or offers web tools that the rules no longer do. Its tools cannot change."""
        assert self.transcript.head
        offered = [tool for tool in self.transcript.head.tools if "type" in tool]
        if offered != list(web_tools(self._gate.permissions)):
            return True
        return len(self.transcript.messages) > 1 and compaction.free_tokens(self.transcript, self._window) < 0

    @property
    def room_for_mail(self) -> int:
        """In bytes."""
        return max(compaction.free_tokens(self.transcript, self._window) * BYTES_PER_TOKEN, LEAST_ROOM_BYTES)

    @property
    def longest_mail(self) -> int:
        """The bytes that even an empty history could hold."""
        return compaction.usable_tokens(self._window) * BYTES_PER_TOKEN

    def needs_room_for(self, message: Message) -> bool:
        """Whether it would fit only in a compacted history."""
        size = len(render_mail(message).encode())
        return len(self.transcript.messages) > 1 and self.room_for_mail < size <= self.longest_mail

    def compact(self, on_progress: Callable[[Delta | Paused], None]) -> None:
        def show_only_pauses(frame: Delta | Paused) -> None:
            if isinstance(frame, Paused):
                on_progress(frame)

        def ask(messages: list[Turn]) -> Reply:
            self._send(messages, tool_choice={"type": "none"})
            return self.client.reply(show_only_pauses)

        self.begin(compaction.condense(self.team, self.name, self.transcript, ask, self._overflows))

    def send(self) -> None:
        self._send(self.transcript.messages)

    def receive(self, on_progress: Callable[[Delta | Paused], None]) -> Replied | None:
        """The reply as it is to be kept, or None if the history must shrink first."""
        try:
            reply = self.client.reply(on_progress)
            if reply.stop_reason == "model_context_window_exceeded":
                raise TooLong("the reply ran past the end of the context window")
        except TooLong:
            self._overflows += 1
            if self._overflows > MOST_OVERFLOWS:
                self._overflows = 0
                raise
            return None
        self._overflows = 0
        self._window = reply.context_window
        if reply.stop_reason == "refusal":
            raise ModelError("the model declined to answer (stop reason: refusal)")
        content = reply.content
        if reply.stop_reason not in ("pause_turn", "tool_use"):
            content = without_loose_ends(content)
        return Replied(content, reply.stop_reason, reply.context_tokens)

    def _send(self, messages: list[Turn], **options: Any) -> None:
        assert self.transcript.head
        *earlier, last = messages
        if last["role"] == "user":
            last = {"role": "user", "content": [*last["content"][:-1], last["content"][-1] | CACHED]}
        effort = self._member.effort or self._role.effort
        if effort:
            options["output_config"] = {"effort": effort}
        head = self.transcript.head
        body = {
            "model": self._member.model,
            "stream": True,
            "max_tokens": min(REPLY_TOKENS, self._window // 4),
            "tools": head.tools,
        }
        self.client.request(body | {"system": head.system, "messages": [*earlier, last]} | options)
