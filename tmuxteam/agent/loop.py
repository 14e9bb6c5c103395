"""The built-in member: it sleeps until there is news, then takes a turn."""

from contextlib import suppress
from pathlib import Path

from tmuxteam.agent.conversation import Conversation
from tmuxteam.agent.interrupts import Interrupts
from tmuxteam.agent.presence import Presence, View
from tmuxteam.agent.transcript import Ended, Heard, Started, text_block, text_of
from tmuxteam.base.errors import EXPECTED, Interrupted, TeamError, explain
from tmuxteam.base.terms import LEAD, SYSTEM, State
from tmuxteam.base.text import clip, one_line
from tmuxteam.base.wire import SupervisorGone
from tmuxteam.config.context import Context
from tmuxteam.model.client import ModelClient
from tmuxteam.model.frames import Block, Delta, Paused
from tmuxteam.store import wakeups
from tmuxteam.store.mailbox import Message
from tmuxteam.store.team import EVENT_CHARACTERS, Team
from tmuxteam.team import approvals, turns
from tmuxteam.team.actor import Actor, notify
from tmuxteam.tools.gate import Toolbox
from tmuxteam.tools.team import TeamTool

RESULT_CHARACTERS = 64_000
MOST_CUTS = 3
CUT_OFF = "This call was cut off, and may have had none, some or all of its effect. Check before you repeat it."
NOT_RUN = "This call was not run, because the turn was interrupted before it."
INCOMPLETE = "Your reply stopped early ({}), as at the output limit, so nothing in it was run. Go on in smaller steps."


class Leaving(Exception):
    pass


class AgentLoop:
    def __init__(self, team: Team, name: str, client: ModelClient, view: View) -> None:
        self.team, self.name = team, name
        self.interrupts = Interrupts()
        self.actor = Actor(team, name, hires_together=True)
        self.mailbox = team.mailbox(name)
        member, self.role = team.roster().get(name), team.role(name)
        # A worktree lacks what git ignores, such as CLAUDE.local.md.
        self.context = Context(Path(team.config.cwd if member.worktree else member.cwd), team.config.trusted)
        self.toolbox = Toolbox(self.actor, member, self.role, self.context)
        self.client = client
        self.conversation = Conversation(self.toolbox, self.role, self.context, self.client)
        self.transcript = self.conversation.transcript
        self.ending = turns.Ending(self.actor)
        self.me = Presence(team, name, view, member.hops)

    def run(self) -> None:
        """Returns when the member is asked to stop."""
        self.interrupts.listen()
        with suppress(Leaving), self.team.listen(self.name, wakeups.BOARD) as listener:
            try:
                self._recover()
                while True:
                    self._step(listener)
            except SupervisorGone:
                self.me.emit("note", f"The supervisor is gone. Go on with `tmuxteam resume --team {self.team.name}`.")
                self.me.set_state(State.WAITING, "orphaned")
                while True:
                    self._heed_stop()
                    listener.wait()

    def head_start(self) -> None:
        """For the supervisor: send a new member's first request, so that the model thinks while its process loads."""
        if self._wake():
            self._send()

    def _step(self, listener: wakeups.Listener) -> None:
        try:
            self._heed_stop()
            if self.transcript.in_turn or self._wake():
                self.interrupts.forget()
                self._turn()
                return
            if self.me.state != State.FAILED:
                self.me.set_state(State.IDLE)
        except Interrupted as why:
            self.client.hang_up()
            approvals.withdraw(self.team, self.name)
            self.me.emit("note", str(why) or "Interrupted.")
            if self.name != LEAD:
                cause = str(why) or "The user interrupted it, and may be steering it now."
                notify(self.team, LEAD, f"{self.name} did not finish its turn. {cause}")
            self._abandon_turn()
            return
        except SupervisorGone:
            raise
        except EXPECTED as error:
            self._fail(explain(error))
        if listener.wait(also=self.client.line.socket):
            raise SupervisorGone

    def _recover(self) -> None:
        self._mark_mail_read()
        if self.transcript.head:
            self.me.recall()
        if self.transcript.in_turn and self.team.mailbox(LEAD).holds(self._report_id()):
            self.transcript.add(Ended())
        if self.transcript.failed and not self.transcript.in_turn:
            self._tell("Your last turn failed, and you have been resumed. Try again.")
        cut = [call for call in self.transcript.open_calls() if call["id"] == self.transcript.started]
        if cut and cut[0]["name"] != "ExitPlanMode":  # which only waits, and finds its request again
            self._close_calls()

    def _wake(self) -> bool:
        """Whether there is news. A failed member takes no task until mail has it try again."""
        has_mail = self.mailbox.has_unread()
        may_claim = has_mail or self.me.state != State.FAILED
        claimed = may_claim and turns.pick_up(
            self.actor, lambda: self.me.set_state(State.WORKING), only_assigned=has_mail
        )
        if (has_mail or claimed) and not self.transcript.head:
            self.conversation.begin()
        if has_mail or claimed:
            self.me.hops = 0
            self._take_mail()
        if claimed:
            self._tell(claimed)
        return self.transcript.in_turn

    def _turn(self) -> None:
        calls = cuts = 0
        while True:
            stop, has_calls = self.transcript.stop_reason, bool(self.transcript.open_calls())
            cuts = cuts + 1 if stop == "max_tokens" or (has_calls and stop != "tool_use") else 0
            self._run_calls()
            self._heed_stop()
            if cuts > MOST_CUTS:
                raise TeamError(f"{cuts} replies in a row stopped early ({stop})")
            if cuts and not has_calls:
                self._tell("Your reply hit the output limit. Go on from where it stopped.")
            elif not has_calls and stop not in ("", "pause_turn"):
                with self.interrupts.allowed():
                    objection = self.ending.objection(self.mailbox.has_unread)
                if not objection:
                    return self._end_turn()
                self._tell(objection)
            if self.role.max_turns and (calls := calls + 1) > self.role.max_turns:
                self.transcript.last_words.append(f"[Stopped at the role's limit of {self.role.max_turns} turns.]")
                return self._end_turn()
            self._ask_model()

    def _send(self) -> None:
        if not self.client.under_way:
            if self.conversation.is_full:
                self._compact()
            if not self.transcript.server_calls() and not self._unmarked():
                self._take_mail()
            self.conversation.send()
        # The bookkeeping waits until the request is on its way.
        self.me.set_state(State.WORKING)
        self._mark_mail_read()
        while self.context.warnings:
            self.me.emit("note", self.context.warnings.pop(0))
        self.me.log()

    def _ask_model(self) -> None:
        self._send()
        with self.interrupts.allowed():
            reply = self.conversation.receive(self._progress)
        if reply is None:
            return self._compact()
        self.transcript.add(reply)
        if text := text_of(reply.content):
            self.me.emit("text", text)
        for block in reply.content:
            if block["type"] == "server_tool_use":
                self.me.emit("tool", one_line(f"{block['name']} {block['input']}"))
        return None

    def _compact(self) -> None:
        self.me.emit("note", "Compacting the conversation.")
        self.me.set_state(State.WORKING)
        with self.interrupts.allowed():
            self.conversation.compact(self._progress)

    def _progress(self, frame: Delta | Paused) -> None:
        if isinstance(frame, Delta):
            self.me.view.stream(frame.text)
        else:
            self.me.set_state(State.WAITING if frame.reason else State.WORKING, frame.reason)

    def _take_mail(self) -> None:
        mail, cursor = turns.next_mail(self.mailbox, self.transcript.mail_cursor)
        if mail:
            self.transcript.add(Heard([text_block(turns.render_mail(message)) for message in mail], cursor))
        self.me.hops = turns.hops_after(mail, self.me.hops)
        for message in mail:
            self.me.emit("heard", clip(message.text, EVENT_CHARACTERS), message.sender)

    def _unmarked(self) -> bool:
        return self.transcript.mail_cursor > self.mailbox.cursor

    def _mark_mail_read(self) -> None:
        if self._unmarked():
            self.transcript.sync()
            with self.mailbox.reading():
                self.mailbox.mark_read(self.transcript.mail_cursor)

    def _tell(self, text: str) -> None:
        self.transcript.add(Heard([text_block(turns.render_mail(Message(SYSTEM, self.name, text)))]))
        self.me.emit("heard", clip(text, EVENT_CHARACTERS), SYSTEM)

    def _run_calls(self) -> None:
        stop = self.transcript.stop_reason
        for call in self.transcript.open_calls():
            self._heed_stop()
            try:
                if stop != "tool_use":
                    raise TeamError(INCOMPLETE.format(stop))
                self._answer(call, self._run_call(call))
            except SupervisorGone:
                raise
            except Exception as error:  # noqa: BLE001  A call that killed the member would kill it again on resume.
                self._answer(call, explain(error), failed=True)
            self.me.log()
        self.actor.start_hired()

    def _run_call(self, call: Block) -> str:
        tool = self.toolbox.prepare(call)
        self.me.emit("tool", f"{call['name']} {one_line(self.toolbox.workspace.show(tool.title()), 200)}".strip())
        if not isinstance(tool, TeamTool):
            self.actor.start_hired()
        if call["name"] not in turns.TALK:
            self.me.hops = 0
            self.me.log()
        self.me.set_state(State.WORKING)
        with self.interrupts.allowed():
            tool, call = self.toolbox.authorize(tool, call)
        self.transcript.add(Started(call["id"]))
        with self.interrupts.allowed():
            return self.toolbox.run(tool, call)

    def _answer(self, call: Block, text: str, failed: bool = False) -> None:
        text = clip(text, RESULT_CHARACTERS).encode(errors="replace").decode() or "[No output]"
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": text}
        self.transcript.add(Heard([result | {"is_error": True} if failed else result]))
        shown, self.toolbox.workspace.events = self.toolbox.workspace.events, []
        for event in shown:
            self.me.emit(event.kind, event.text, event.detail)
        if failed or call["name"] == "Bash":
            self.me.emit("result", "\n".join(text[-600:].split("\n")[-4:]), "error" if failed else "")

    def _close_calls(self) -> None:
        for call in self.transcript.open_calls():
            self._answer(call, CUT_OFF if call["id"] == self.transcript.started else NOT_RUN, failed=True)

    def _report_id(self) -> str:
        return f"{self.name}-{self.transcript.length}"

    def _end_turn(self) -> None:
        self.me.log()
        self.ending.report("\n\n".join(self.transcript.last_words), self._report_id(), self.me.hops)
        self.transcript.add(Ended())

    def _abandon_turn(self, failed: bool = False) -> None:
        self.actor.start_hired()
        self._close_calls()
        self._mark_mail_read()
        self.transcript.add(Ended(failed))

    def _fail(self, reason: str) -> None:
        self.client.hang_up()
        if (self.me.state, self.me.detail) != (State.FAILED, reason):
            self.me.assume(State.FAILED, reason)
            self.me.log()
            with suppress(*EXPECTED):
                turns.fail(self.actor, reason)
        with suppress(*EXPECTED):  # on a full disk the turn stays open, and is tried again
            if self.transcript.in_turn:
                self._abandon_turn(failed=True)

    def _heed_stop(self) -> None:
        if self.team.file_of(self.name, "leaving").exists():
            raise Leaving
