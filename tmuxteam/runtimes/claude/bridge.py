"""The supervisor's side of one Claude Code member: it carries mail in, and state, usage and last words out.

Mail goes in through a waiter: an `asyncRewake` hook that blocks until we answer it, and whose exit wakes Claude Code
with our text. Taking that text into a turn fires UserPromptSubmit, which is both the receipt and the next waiter.
"""

import marshal
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from tmuxteam.base.errors import EXPECTED
from tmuxteam.base.processes import alive, any_busy, wait_for
from tmuxteam.base.terms import State
from tmuxteam.base.text import clip, one_line
from tmuxteam.model import catalog
from tmuxteam.model.prices import priced
from tmuxteam.model.spending import Spending
from tmuxteam.runtimes.claude import gate, session
from tmuxteam.runtimes.claude.delivery import Batch, Delivery
from tmuxteam.runtimes.claude.launch import SERVER
from tmuxteam.store import wakeups
from tmuxteam.store.events import Event
from tmuxteam.store.roster import Member
from tmuxteam.store.team import EVENT_CHARACTERS, Team
from tmuxteam.team import turns
from tmuxteam.team.actor import Actor

LOOK_SECONDS = 0.1  # while something is under way that no hook will tell us of
DIALOG_SECONDS = 3
RETRY_SECONDS = 3
TOOLS_SECONDS = 60
Reply = dict[str, Any] | None


class ClaudeBridge:
    def __init__(self, team: Team, member: Member, spending: Spending, paused: Callable[[], str]) -> None:
        self.team, self.member, self.name = team, member, member.name
        self._spending, self._paused = spending, paused
        self._actor = Actor(team, member.name)
        self._ending = turns.Ending(self._actor)
        self._delivery = Delivery(team, member)
        self._lock = threading.RLock()
        self._waiters: list[socket.socket] = []
        self._has_tools = threading.Event()
        self._transcript: session.SessionLog | None = None
        self._started = False
        self._sent: Batch | None = None  # one at a time, which keeps the order
        self._claim = ""  # a task claimed for it, until it has been told
        self._queued = False
        self._words: list[str] = []
        self._counted = ("", 0)  # the last reply whose usage is in the ledger, and its output tokens
        self._said = ""
        self._called: object = None
        self._hops = 0
        self._state = (State.STARTING, "", 0)
        self._since = time.monotonic()
        if path := session.transcript_of(member.session_id):
            self._transcript = session.SessionLog(path)
            self._read_transcript(count=False)
        else:
            self._sent = self._delivery.next_batch()  # went on its command line
            self._queued = True

    def run(self) -> None:
        with self.team.listen(self.name, wakeups.BOARD) as listener:
            while alive(self.member.process):
                with self._lock, suppress(*EXPECTED):
                    self._deliver()
                    self._read_transcript()
                    self._correct_state()
                quiet = self._state[0] in (State.IDLE, State.FAILED) and time.monotonic() - self._since > RETRY_SECONDS
                listener.wait(wakeups.LOOK_AGAIN_SECONDS if quiet and not self._sent else LOOK_SECONDS)
        for waiter in self._waiters:
            waiter.close()

    def hooked(self, purpose: str, event: dict[str, Any], connection: socket.socket) -> None:
        if purpose == "tell":
            reply = self._answer(event)
            connection.sendall(marshal.dumps((0, msgspec.json.encode(reply) if reply else b"")))
        elif purpose == "tools":
            self._has_tools.set()
        else:
            with self._lock:
                self._waiters.append(connection.dup())
                for surplus in self._waiters[:-2]:
                    self._waiters.remove(surplus)
                    surplus.close()
                if event.get("hook_event_name") == "UserPromptSubmit":
                    self._receipt(str(event.get("prompt")))
        self.team.wake(self.name)

    def _deliver(self) -> None:
        state = self._state[0]
        if self._sent and not self._queued and state == State.IDLE and time.monotonic() - self._sent.at > RETRY_SECONDS:
            self._read_transcript()
            self._sent = self._sent if self._queued else None  # the wake was dropped
        if self._sent or not self._waiters or not self._started or self._paused():
            return
        if state == State.IDLE and not self._claim:
            self._claim = turns.pick_up(self._actor, lambda: self._be(State.WORKING), self._delivery.has_mail()) or ""
        if batch := self._delivery.next_batch(self._claim):
            while self._waiters and not self._sent:
                with suppress(ConnectionError), self._waiters.pop() as waiter:
                    waiter.sendall(marshal.dumps((2, batch.text.encode())))
                    self._sent, self._queued = batch, False

    def _receipt(self, prompt: str) -> None:
        fresh = self._state[0] != State.WORKING
        if (cursor := self._delivery.cursor_in(prompt)) is None:
            self._hops = 0
            self.team.log(self.name, "heard", clip(prompt, EVENT_CHARACTERS), "user")
        elif self._sent and cursor >= self._sent.cursor:
            mail, self._delivery.taken, self._sent, self._claim = self._sent.mail, cursor, None, ""
            self._hops = turns.hops_after(mail, 0 if fresh else self._hops)
            self.team.record(
                *(Event(self.name, "heard", clip(each.text, EVENT_CHARACTERS), each.sender) for each in mail)
            )
        self._be(State.WORKING)

    def _read_transcript(self, count: bool = True) -> None:
        for line, raw in self._transcript.news() if self._transcript else ():
            text = raw.decode(errors="replace")
            self._queued |= bool(self._sent and self._sent.stamp in text)
            if line.type in ("user", "attachment") and (cursor := self._delivery.cursor_in(text)):
                self._delivery.mark_read(cursor)
            if count and (path := line.changed_file):
                self.team.log(self.name, "edit", path.removeprefix(f"{self.member.cwd}/"))
            if count and line.type == "assistant" and line.message.model != "<synthetic>":
                self._note_reply(line)

    def _note_reply(self, line: session.LogEntry) -> None:
        """A reply takes a line for each of its blocks, and each repeats the usage so far."""
        message, provider = line.message, catalog.provider(os.environ)
        usage = priced(message.usage, message.model, provider)
        output = usage.output_tokens
        if message.id == self._counted[0]:
            extra = priced({"output_tokens": max(output - self._counted[1], 0)}, message.model, provider)
            usage = msgspec.structs.replace(extra, calls=0, context_tokens=usage.context_tokens)
        self._counted = (message.id, output)
        self._spending.add(self.name, usage)
        for block in message.content if isinstance(message.content, list) else []:
            if block.get("type") == "text":
                self._said = str(block.get("text"))
                self.team.log(self.name, "text", self._said)
            elif block.get("type") == "tool_use":
                self._called = block.get("id")
                tool, given = str(block.get("name")).removeprefix(f"mcp__{SERVER}__"), block.get("input") or {}
                self.team.log(self.name, "tool", one_line(f"{tool} {' '.join(map(str, given.values()))}", 200))

    def _correct_state(self) -> None:
        assert self.member.process
        state, settled = self._state[0], time.monotonic() - self._since
        if state == State.STARTING and not self._started:
            if settled > DIALOG_SECONDS and not self._transcript and not any_busy([self.member.process]):
                self._be(State.WAITING, self._asks("a first-run dialog"))
        elif self._started and state in (State.WORKING, State.WAITING) and settled > 1:
            seen = session.state_of(self.member.process.pid)
            if seen and seen != state and self.team.roster().get(self.name).state == state:
                self._be(seen, self._asks("a question") if seen == State.WAITING else "")

    def _asks(self, what: str) -> str:
        return f"{what} in pane {self.member.tmux_pane_id}: `tmuxteam attach {self.name}`"

    def _be(self, state: State, detail: str = "") -> None:
        with self._lock:
            if (state, detail, self._hops) != self._state:
                before, self._state, self._since = self._state[0], (state, detail, self._hops), time.monotonic()
                self.team.set_state(self.name, *self._state)
                if State.WAITING in (before, state):
                    self.team.wake(wakeups.REQUESTS)
                if state == State.IDLE:
                    self.team.wake(wakeups.BOARD)

    def _answer(self, event: dict[str, Any]) -> Reply:
        match event.get("hook_event_name"):
            case "SessionStart":
                self._begin(event)
            case "PreToolUse":
                return gate.guard(self.team, self.name, event, lambda: self._said_before(event.get("tool_use_id")))
            case "PermissionRequest":
                if reply := gate.let_through(self.team, self.member, event):
                    return reply
                self._be(State.WAITING, self._asks(f"a question about {event.get('tool_name')}"))
            case "PostToolBatch":
                return self._after_tools(event)
            case "Stop":
                return self._end_turn(str(event.get("last_assistant_message") or "").strip())
            case "StopFailure":
                reason = f"{event.get('error')}: {event.get('last_assistant_message')}"
                with self._lock:
                    turns.fail(self._actor, reason)
                    self._state = (State.FAILED, reason, self._hops)
        return None

    def _said_before(self, call: object) -> str:
        wait_for(lambda: self._called == call, 5)  # the transcript lags behind the hooks
        return self._said

    def _begin(self, event: dict[str, Any]) -> None:
        with self._lock, self.team.edit_member(self.name) as member:
            member.session_id, member.model = event["session_id"], member.model or event.get("model")
            if not self._transcript or self._transcript.path.name != Path(event["transcript_path"]).name:
                self._transcript = session.SessionLog(Path(event["transcript_path"]))
        if not self._started:
            # Claude Code does not hold its first request back for an MCP server, but it does for this hook.
            self._be(State.STARTING)
            self._has_tools.wait(TOOLS_SECONDS)
            self._be(State.WORKING if self._sent else State.IDLE)
            self._started = True

    def _after_tools(self, event: dict[str, Any]) -> Reply:
        calls = event.get("tool_calls") or []
        with self._lock:
            if any(str(call.get("tool_name")).removeprefix(f"mcp__{SERVER}__") not in turns.TALK for call in calls):
                self._hops = 0
            if reason := self._paused():
                self._be(State.IDLE)
                return {"continue": False, "stopReason": reason}
            self._be(State.WORKING)
        return None

    def _end_turn(self, words: str) -> Reply:
        self._words += [words] if words and words not in self._words else []
        settled = time.monotonic() + 1  # the receipt for this turn's own mail can come after a quick turn's end

        def has_mail() -> bool:
            return time.monotonic() > settled and self._delivery.has_mail()

        if not self._paused() and (objection := self._ending.objection(has_mail)):
            return {"decision": "block", "reason": objection}
        with self._lock:
            self._ending.report("\n\n".join(self._words), os.urandom(8).hex(), self._hops)
            self._words = []
            self._be(State.IDLE)
        return None
