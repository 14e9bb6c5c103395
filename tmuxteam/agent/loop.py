"""The built-in agent: it sleeps until there is news, then takes a turn."""

import os
from contextlib import suppress
from pathlib import Path

from tmuxteam.agent.calls import CallRunner
from tmuxteam.agent.conversation import Conversation
from tmuxteam.agent.equipment import equip
from tmuxteam.agent.presence import Presence, View
from tmuxteam.agent.transcript import Ended, Heard, text_block, text_of
from tmuxteam.base import interrupts
from tmuxteam.base.errors import EXPECTED, Interrupted, TeamError, explain
from tmuxteam.base.terms import LEAD, SYSTEM, State
from tmuxteam.base.text import clip, one_line
from tmuxteam.base.wire import SupervisorGone
from tmuxteam.config.context import Context
from tmuxteam.model.catalog import without_secrets
from tmuxteam.model.client import ModelClient
from tmuxteam.model.frames import Delta, Paused
from tmuxteam.store import wakeups
from tmuxteam.store.team import EVENT_CHARACTERS, Team
from tmuxteam.team.actor import Actor
from tmuxteam.team.envelopes import notice, render_within
from tmuxteam.team.turns import BATCH_BYTES, TurnTracker
from tmuxteam.worktrees import own_code

MOST_CUTS = 3


class Leaving(Exception):
    pass


class AgentLoop:
    def __init__(self, team: Team, name: str, client: ModelClient, view: View) -> None:
        self.team = team
        self.name = name
        self.client = client
        self.actor = Actor(team, name, adds_together=True)
        self.role = team.role(name)
        self._config = team.config
        member = team.roster().get(name)
        # A worktree lacks what git ignores, such as CLAUDE.local.md.
        folder = self._config.cwd if member.worktree else member.cwd
        self.context = Context(Path(folder), self._config.trusted)
        gate = equip(self.actor, self.context)
        self.conversation = Conversation(gate, self.role, self.context, client)
        self.transcript = self.conversation.transcript
        self.presence = Presence(team, name, view)
        self.turns = TurnTracker(self.actor, on_state=self.presence.show_state)
        self.turns.cursor = self.transcript.mail_cursor
        self.calls = CallRunner(gate, self.transcript, self.turns, self.presence)

    def run(self) -> None:
        """Returns when the member is asked to stop."""
        interrupts.listen()
        with suppress(Leaving), self.team.listen(self.name, wakeups.BOARD) as listener:
            try:
                self._recover()
                while True:
                    self._step(listener)
            except SupervisorGone:
                self._wait_as_orphan(listener)

    def head_start(self) -> None:
        """For the supervisor: send a new member's first request, so that the model thinks while its process loads."""
        if self._take_news(between_turns=True):
            self._send()

    def _step(self, listener: wakeups.Listener) -> None:
        try:
            self._heed_stop()
            if self.transcript.in_turn or self._take_news(between_turns=True):
                interrupts.forget()
                self._turn()
                return
            if self.turns.state != State.FAILED:
                self.presence.log()
                self.turns.set_state(State.IDLE)
        except Interrupted as why:
            self.client.hang_up()
            self.presence.emit("note", str(why) or "Interrupted.")
            self.turns.interrupted(str(why))
            self._abandon_turn()
            return
        except SupervisorGone:
            raise
        except EXPECTED as error:
            self._fail(explain(error))
        # The supervisor sends nothing between calls, so something to read means that it has hung up.
        if listener.wait(also=self.client.connection.socket):
            raise SupervisorGone

    def _wait_as_orphan(self, listener: wakeups.Listener) -> None:
        self.presence.emit("note", f"The supervisor is gone. Go on with `tmuxteam resume --team {self.team.name}`.")
        self.presence.log()
        self.turns.set_state(State.WAITING, "orphaned")
        while True:
            self._heed_stop()
            listener.wait()

    def _recover(self) -> None:
        """Finish whatever step an earlier process of this member was killed in."""
        self._mark_mail_read()
        if self.transcript.head:
            self.presence.recall()
        if self.transcript.in_turn:
            self.turns.continue_turn()
        if self.transcript.in_turn and self.team.mailbox(LEAD).holds(self._report_id()):
            self.transcript.add(Ended())
        if self.transcript.failed and not self.transcript.in_turn:
            self._tell("Your last turn failed, and you have been resumed. Try again.")
        cut = [call for call in self.transcript.open_calls() if call["id"] == self.transcript.started]
        if cut and cut[0]["name"] != "ExitPlanMode":  # which only waits, and finds its request again
            self.calls.close_open_calls()

    def _take_news(self, between_turns: bool) -> bool:
        """Add the mail that fits to the conversation, and between turns a task. Returns whether there was any.

        The first message is taken even if it overfills the history. Compaction then keeps it whole.
        """
        news = self.turns.next_input(between_turns, min(self.conversation.room_for_mail, BATCH_BYTES))
        if not news:
            return False
        if not self.transcript.head:
            self.conversation.begin()
        longest = self.conversation.longest_mail
        texts = [render_within(self.team, self.name, message, longest) for message in news.mail]
        if news.claim:
            texts.append(news.claim)
        self.transcript.add(Heard(list(map(text_block, texts)), news.cursor))
        for event in self.turns.accept(news, starts_turn=between_turns):
            self.presence.show(event)
        return True

    def _mail_needs_room(self) -> bool:
        message = self.turns.peek()
        return message is not None and self.conversation.needs_room_for(message)

    def _turn(self) -> None:
        model_calls = 0
        cuts = 0  # replies in a row that stopped early
        while True:
            stop = self.transcript.stop_reason
            has_calls = bool(self.transcript.open_calls())
            if stop == "max_tokens" or (has_calls and stop != "tool_use"):
                cuts += 1
            else:
                cuts = 0
            self._run_calls()
            self._heed_stop()
            if cuts > MOST_CUTS:
                raise TeamError(f"{cuts} replies in a row stopped early ({stop})")
            if cuts and not has_calls:
                self._tell("Your reply hit the output limit. Go on from where it stopped.")
            elif not has_calls and stop not in ("", "pause_turn") and self._finish():
                return
            model_calls += 1
            if self.role.max_turns and model_calls > self.role.max_turns:
                self._stop_at_limit()
                return
            self._ask_model()

    def _run_calls(self) -> None:
        stop_reason = self.transcript.stop_reason
        self._take_new_settings()
        for block in self.transcript.open_calls():
            self._heed_stop()
            self.calls.run(block, stop_reason)
        self.actor.start_added()

    def _take_new_settings(self) -> None:
        """After a `resume`, commands and hooks get the variables that the settings now have."""
        config = self.team.config
        if config is not self._config:
            from tmuxteam.config.settings import load_settings  # most members never need it

            self._config = config
            variables = without_secrets(load_settings(Path(config.cwd), config.trusted).env)
            worktree = self.actor.as_member().worktree
            if worktree:
                users_own = own_code.users_environment(os.environ) | variables
                variables = own_code.environment(config.project, worktree.path, users_own)
            os.environ.update(variables)

    def _finish(self) -> bool:
        """Returns whether the turn is over. If it is not, the model has been told why."""
        self.presence.log()
        feedback = self.turns.finish(self.transcript.last_words, self._report_id())
        if feedback:
            self._tell(feedback)
            return False
        self.transcript.add(Ended())
        return True

    def _stop_at_limit(self) -> None:
        self.presence.log()
        why = f"[Stopped at the role's limit of {self.role.max_turns} turns.]"
        self.turns.report([*self.transcript.last_words, why], self._report_id())
        self.transcript.add(Ended())

    def _send(self) -> None:
        if not self.client.under_way:
            # While the provider has a tool call to run, a request may add nothing but tool results.
            if not self.transcript.server_calls():
                self._make_room_and_take_mail()
            self.conversation.send()
        # The bookkeeping waits until the request is on its way.
        self.turns.set_state(State.WORKING)
        self._mark_mail_read()
        while self.context.warnings:
            self.presence.emit("note", self.context.warnings.pop(0))
        self.presence.log()

    def _make_room_and_take_mail(self) -> None:
        takes_mail = not self._has_unmarked_mail()  # or this request carries a batch already
        if self.conversation.must_restart or (takes_mail and self._mail_needs_room()):
            self._compact()
        if takes_mail:
            self._take_news(between_turns=False)

    def _ask_model(self) -> None:
        interrupts.check()
        self._send()
        reply = self.conversation.receive(self._progress)
        if reply is None:
            self._compact()
            return
        self.transcript.add(reply)
        text = text_of(reply.content)
        if text:
            self.presence.emit("text", text)
        for block in reply.content:
            if block["type"] == "server_tool_use":
                self.presence.emit("tool", one_line(f"{block['name']} {block['input']}"))

    def _compact(self) -> None:
        self.presence.emit("note", "Compacting the conversation.")
        self.turns.set_state(State.WORKING)
        self.conversation.compact(self._progress)

    def _progress(self, frame: Delta | Paused) -> None:
        if isinstance(frame, Delta):
            self.presence.view.stream(frame.text)
        elif frame.reason:
            self.turns.set_state(State.WAITING, frame.reason)
        else:
            self.turns.set_state(State.WORKING)

    def _has_unmarked_mail(self) -> bool:
        return self.transcript.mail_cursor > self.turns.mailbox.cursor

    def _mark_mail_read(self) -> None:
        if self._has_unmarked_mail():
            self.transcript.sync()
            with self.turns.mailbox.reading():
                self.turns.mailbox.mark_read(self.transcript.mail_cursor)

    def _tell(self, text: str) -> None:
        self.transcript.add(Heard([text_block(notice(text))]))
        self.presence.emit("heard", clip(text, EVENT_CHARACTERS), SYSTEM)

    def _report_id(self) -> str:
        """The same after a crash, so that a report which was sent is recognised."""
        return f"{self.name}-{self.transcript.length}"

    def _abandon_turn(self, failed: bool = False) -> None:
        self.actor.start_added()
        self.calls.close_open_calls()
        self._mark_mail_read()
        self.transcript.add(Ended(failed))

    def _fail(self, reason: str) -> None:
        self.client.hang_up()
        self.presence.log()
        with suppress(*EXPECTED):
            self.turns.fail(reason)
        with suppress(*EXPECTED):  # on a full disk the turn stays open, and is tried again
            if self.transcript.in_turn:
                self._abandon_turn(failed=True)

    def _heed_stop(self) -> None:
        if self.team.file_of(self.name, "leaving").exists():
            raise Leaving
