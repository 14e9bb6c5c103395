"""The supervisor's side of one Claude Code member: it carries mail in, and state, usage and last words out.

Mail goes in through a waiter: an `asyncRewake` hook that blocks until we answer it, and whose exit wakes Claude Code
with our text. Taking that text into a turn fires UserPromptSubmit, which is both the receipt and the next waiter. The
mail is marked read only once it is in Claude Code's own log.
"""

import marshal
import os
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from tmuxteam.base import wire
from tmuxteam.base.errors import EXPECTED, explain
from tmuxteam.base.logs import logged
from tmuxteam.base.processes import alive, any_busy, wait_for
from tmuxteam.base.terms import USER, State
from tmuxteam.base.text import clip
from tmuxteam.model.catalog import Provider
from tmuxteam.runtimes.claude import delivery, gate, session
from tmuxteam.runtimes.claude.activity import Activity, plain_name
from tmuxteam.runtimes.interface import Handle, Services
from tmuxteam.store import wakeups
from tmuxteam.store.roster import Member
from tmuxteam.store.team import EVENT_CHARACTERS
from tmuxteam.team.actor import Actor
from tmuxteam.team.envelopes import notice
from tmuxteam.team.turns import TurnTracker
from tmuxteam.tools.registry import only_talks

LOOK_SECONDS = 0.1  # while something is under way that no hook will tell us of
LOG_LAG_SECONDS = 0.3
DIALOG_SECONDS = 3
RETRY_SECONDS = 3
TOOLS_SECONDS = 60
WAKE = 2  # the exit code with which a waiter wakes Claude Code
HookOutput = dict[str, Any] | None


class ClaudeBridge(Handle):
    def __init__(self, member: Member, services: Services, provider: Provider) -> None:
        super().__init__(member)
        self.team = services.team
        self._paused = services.paused
        self._turns = TurnTracker(Actor(self.team, member.name), on_state=self._note_state)
        self._activity = Activity(member, services, provider)
        self._lock = threading.Lock()  # guards the waiters and the batch that is on its way
        self._waiters: list[socket.socket] = []
        self._sent: delivery.Batch | None = None  # one at a time, which keeps the order
        self._queued = False  # Claude Code's log shows that it has the batch
        self._has_tools = threading.Event()
        self._started = False
        self._words: list[str] = []
        self._state_since = time.monotonic()
        self._log: session.SessionLog | None = None
        path = session.transcript_of(member.session_id)
        if path:
            self._log = session.SessionLog(path)
            self._read_log(is_new=False)
        else:
            self._sent = delivery.first_batch(self.team, member)  # it goes on the command line
            self._queued = True

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        name = self.member.name
        with self.team.listen(name, wakeups.BOARD) as listener:
            while alive(self.member.process):
                pause: float = RETRY_SECONDS
                with logged(f"Following {name}"):
                    self._deliver()
                    self._read_log()
                    self._correct_state()
                    pause = wakeups.LOOK_AGAIN_SECONDS if self._is_quiet() else LOOK_SECONDS
                listener.wait(pause)
        for waiter in self._waiters:
            waiter.close()

    def _is_quiet(self) -> bool:
        resting = self._turns.state in (State.IDLE, State.FAILED)
        return resting and not self._sent and time.monotonic() - self._state_since > RETRY_SECONDS

    def _note_state(self, state: State, detail: str) -> None:
        self._state_since = time.monotonic()

    def serve(self, question: wire.Model | wire.Hooked, connection: wire.Connection) -> None:
        if not isinstance(question, wire.Hooked):
            super().serve(question, connection)
        elif question.purpose in ("tell", "guard"):
            output = self._answer(question.event)
            connection.socket.sendall(marshal.dumps((0, msgspec.json.encode(output) if output else b"")))
        elif question.purpose == "tools":
            self._has_tools.set()
        else:
            self._keep_waiter(connection.socket.dup(), question.event)
        self.team.wake(self.member.name)

    def await_new_settings(self) -> None:
        session.await_settings_reload(Path(self.member.cwd))

    def _keep_waiter(self, waiter: socket.socket, event: dict[str, Any]) -> None:
        with self._lock:
            self._waiters.append(waiter)
            while len(self._waiters) > 2:
                self._waiters.pop(0).close()
            if event.get("hook_event_name") == "UserPromptSubmit":
                self._take_receipt(str(event.get("prompt")))

    def _take_receipt(self, prompt: str) -> None:
        cursor = delivery.cursor_in(prompt, self.member)
        if cursor is None:  # a person typed it
            self._turns.note_work()
            self.team.log(self.member.name, "heard", clip(prompt, EVENT_CHARACTERS), USER)
        elif self._sent and cursor >= self._sent.news.cursor:
            starts_turn = self._turns.state != State.WORKING
            self.team.record(*self._turns.accept(self._sent.news, starts_turn))
            self._turns.cursor = max(self._turns.cursor, cursor)
            self._sent = None
        self._turns.set_state(State.WORKING)

    def _deliver(self) -> None:
        self._notice_dropped_wake()
        if self._sent or not self._waiters or not self._started or self._paused():
            return
        between_turns = self._turns.state in (State.IDLE, State.FAILED)
        news = self._turns.next_input(between_turns, delivery.MAIL_BYTES)
        if not news:
            return
        batch = delivery.batch_of(self.team, self.member, news)
        with self._lock:
            while self._waiters and not self._sent:
                with suppress(ConnectionError), self._waiters.pop() as waiter:  # Claude Code may have ended this one
                    waiter.sendall(marshal.dumps((WAKE, batch.text.encode())))
                    self._sent = batch
                    self._queued = False

    def _notice_dropped_wake(self) -> None:
        sent = self._sent
        if not sent or self._turns.state != State.IDLE or time.monotonic() - sent.at < RETRY_SECONDS:
            return
        self._read_log()
        with self._lock:
            if self._sent is sent and not self._queued:
                self._sent = None

    def _read_log(self, is_new: bool = True) -> None:
        if not self._log:
            return
        for entry, raw in self._log.news():
            text = raw.decode(errors="replace")
            sent = self._sent
            if sent and sent.stamp in text:
                self._queued = True
            if entry.type in ("user", "attachment"):
                self._mark_read(delivery.cursor_in(text, self.member))
            if is_new:
                self._activity.note(entry)
            if is_new and entry.is_interruption:
                self._words = []
                self._turns.interrupted()

    def _mark_read(self, cursor: int | None) -> None:
        if cursor:
            with self._turns.mailbox.reading():
                self._turns.mailbox.mark_read(cursor)

    def _correct_state(self) -> None:
        """No hook fires for a first-run dialog, for Escape, or when a person says no."""
        assert self.member.process
        state = self._turns.state
        seconds = time.monotonic() - self._state_since
        if state == State.STARTING and not self._started:
            if seconds > DIALOG_SECONDS and not self._log and not any_busy([self.member.process]):
                self._wait_in_pane("a first-run dialog")
            return
        if not self._started or state not in (State.WORKING, State.WAITING) or seconds <= 1:
            return
        seen = session.state_of(self.member.process.pid)
        # While it waits for one of our own requests, the roster says so and Claude Code does not.
        if not seen or seen == state or self.team.roster().get(self.member.name).state != state:
            return
        if seen == State.WAITING:
            self._wait_in_pane("a question")
            return
        if seen == State.IDLE:  # if it was interrupted, the lead must know before the team can look finished
            since = self._state_since
            time.sleep(LOG_LAG_SECONDS)
            self._read_log()
            if self._state_since != since:
                return
        self._turns.set_state(seen)

    def _wait_in_pane(self, what: str) -> None:
        where = f"in pane {self.member.tmux_pane_id}: `tmuxteam attach {self.member.name}`"
        self._turns.set_state(State.WAITING, f"{what} {where}", in_pane=True)

    def _answer(self, event: dict[str, Any]) -> HookOutput:
        match event.get("hook_event_name"):
            case "SessionStart":
                self._begin(event)
            case "PreToolUse":
                return gate.guard(self.team, self.member.name, event, lambda: self._said_before(event))
            case "PermissionRequest":
                output = gate.let_through(self.team, self.member, event)
                if not output:
                    self._wait_in_pane(f"a question about {event.get('tool_name')}")
                return output
            case "PostToolBatch":
                return self._after_tools(event)
            case "Stop":
                return self._end_turn(str(event.get("last_assistant_message") or "").strip())
            case "StopFailure":
                self._turns.fail(f"{event.get('error')}: {event.get('last_assistant_message')}")
        return None

    def _said_before(self, event: dict[str, Any]) -> str:
        wait_for(lambda: self._activity.last_call == event.get("tool_use_id"), 5)  # the log lags behind the hooks
        return self._activity.last_said

    def _begin(self, event: dict[str, Any]) -> None:
        with self.team.edit_member(self.member.name) as member:
            member.session_id = event["session_id"]
            member.model = member.model or event.get("model")
        path = Path(event["transcript_path"])
        if not self._log or self._log.path.name != path.name:
            self._log = session.SessionLog(path)
        if self._started:
            return
        # Claude Code does not hold its first request back for an MCP server, but it does for this hook.
        self._turns.set_state(State.STARTING)
        self._has_tools.wait(TOOLS_SECONDS)
        self._turns.set_state(State.WORKING if self._sent else State.IDLE)
        self._started = True

    def _after_tools(self, event: dict[str, Any]) -> HookOutput:
        if not all(only_talks(plain_name(call.get("tool_name"))) for call in event.get("tool_calls") or []):
            self._turns.note_work()
        reason = self._paused()
        if reason:
            self._turns.set_state(State.IDLE)
            return {"continue": False, "stopReason": reason}
        self._turns.set_state(State.WORKING)
        return None

    def _end_turn(self, words: str) -> HookOutput:
        if words and words not in self._words:
            self._words.append(words)
        try:
            feedback = self._finish()
        except EXPECTED as error:  # its last words may be lost, so it must not pass for idle
            self._turns.fail(explain(error))
            raise
        if feedback:
            return {"decision": "block", "reason": notice(feedback)}
        self._words = []
        self._turns.set_state(State.IDLE)
        return None

    def _finish(self) -> str | None:
        report_id = os.urandom(8).hex()
        if self._paused():  # no feedback may cost another model call
            self._turns.report(self._words, report_id)
            return None
        # The receipt for this turn's own mail can come after a quick turn's end.
        receipt_due = time.monotonic() + 1
        return self._turns.finish(
            self._words, report_id, has_mail=lambda: time.monotonic() > receipt_due and self._turns.has_mail()
        )
