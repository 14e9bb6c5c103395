"""The turn logic of every runtime that takes turns: the news that goes in, and the report that comes out."""

import threading
from collections.abc import Callable
from typing import NamedTuple

from tmuxteam.base.terms import LEAD, MAX_MESSAGE_BYTES, SYSTEM, State
from tmuxteam.base.text import clip, valid_unicode
from tmuxteam.store import wakeups
from tmuxteam.store.board import Task
from tmuxteam.store.events import Event
from tmuxteam.store.mailbox import Mailbox, Message
from tmuxteam.store.team import EVENT_CHARACTERS, Team
from tmuxteam.team import approvals
from tmuxteam.team.actor import Actor, notify
from tmuxteam.team.envelopes import notice, render_task
from tmuxteam.team.hooks import run_hooks
from tmuxteam.team.tasks import Tasks, free_tasks_of

MAX_IDLE_BLOCKS = 5
BATCH_BYTES = 200_000


class TurnInput(NamedTuple):
    mail: list[Message]
    cursor: int  # marks this mail read
    claim: str  # what to tell the member about a task that was claimed for it


class TurnTracker:
    """One for each running agent. Its runtime carries the text to the model and back, and this decides the rest."""

    def __init__(self, actor: Actor, on_state: Callable[[State, str], None] | None = None) -> None:
        self.actor = actor
        self.team = actor.team
        self.name = actor.name
        self.mailbox = actor.team.mailbox(actor.name)
        self.state = State.STARTING
        self.detail = ""
        self.cursor = 0  # how far the mail has entered the conversation, which can be before it is marked read
        member = actor.as_member()
        self.hops = member.hops  # how many messages led to this turn with no work in between
        self._has_worktree = member.worktree is not None
        self._on_state = on_state
        self._state_lock = threading.Lock()
        self._recorded: tuple[State, str, int] | None = (self.state, self.detail, self.hops)
        self._claim = ""  # kept until the member has been told
        self._claim_summary = ""  # the same for people, without envelopes
        self._reminded_tasks: set[str] = set()
        self._reminded_plans: set[str] = set()
        self._reminded_trouble = ""
        self._idle_blocks = 0
        self._halted = False
        self._lead_mail_start = self.team.mailbox(LEAD).journal.size()  # where this turn's mail to the lead begins

    def set_state(self, state: State, detail: str = "", in_pane: bool = False) -> None:
        with self._state_lock:
            if self._recorded == (state, detail, self.hops):
                return
            was_waiting = self.state == State.WAITING
            self.team.set_state(self.name, state, detail, self.hops, in_pane)
            self._recorded = (state, detail, self.hops)
            self._assume(state, detail)
        if in_pane or was_waiting:
            self.team.wake(wakeups.REQUESTS)
        if self.name == LEAD and state == State.IDLE:
            self.team.wake(wakeups.BOARD)  # its new tasks are no longer held

    def _assume(self, state: State, detail: str) -> None:
        self.state = state
        self.detail = detail
        if self._on_state:
            self._on_state(state, detail)

    def peek(self) -> Message | None:
        """The next message that the member has yet to hear."""
        mail, _ = next_mail(self.mailbox, self.cursor, most_bytes=0)
        return mail[0] if mail else None

    def has_mail(self) -> bool:
        return self.peek() is not None

    def next_input(self, between_turns: bool, most_bytes: int = BATCH_BYTES) -> TurnInput | None:
        """The news for the member, if there is any. It is offered again until it is accepted."""
        mail, cursor = next_mail(self.mailbox, self.cursor, most_bytes)
        # A failed member takes no task until mail has it try again.
        if between_turns and not self._claim and (mail or self.state != State.FAILED):
            self._claim = self._pick_up(only_assigned=bool(mail))
        if not mail and not self._claim:
            return None
        return TurnInput(mail, cursor, self._claim)

    def _pick_up(self, only_assigned: bool) -> str:
        if self.name == LEAD:
            return ""
        # The member shows as working before it claims, so the team never looks finished in between.
        task = Tasks(self.actor).pick_up(only_assigned, before_claim=lambda: self.set_state(State.WORKING))
        if not task:
            return ""
        summary = f"You have claimed task #{task.id}: {task.subject}\n{task.description}"
        self._claim_summary = clip(summary.strip(), EVENT_CHARACTERS)
        return describe_claim(self.actor, task)

    def accept(self, news: TurnInput, starts_turn: bool) -> list[Event]:
        """Note that the news has entered the conversation. Returns the events to log for it."""
        self.cursor = max(self.cursor, news.cursor)
        if starts_turn:
            self.hops = 0
        events = []
        for message in news.mail:
            if message.from_person:
                self.hops = 0
            else:
                self.hops = max(self.hops, message.hops)
            events.append(Event(self.name, "heard", clip(message.text, EVENT_CHARACTERS), message.sender))
        if news.claim:
            events.append(Event(self.name, "heard", self._claim_summary, SYSTEM))
            self._claim = ""
        return events

    def note_work(self) -> None:
        """The member has done more than talk, or a person has spoken, so its exchange of messages starts anew."""
        self.hops = 0

    def finish(self, words: list[str], report_id: str, has_mail: Callable[[], bool] | None = None) -> str | None:
        """End the turn and pass on its last words, or return the feedback with which it must go on."""
        if self.name == LEAD:
            feedback = self._remind_of_plans()
        else:
            feedback = self._remind_of_tasks() or self._run_idle_hooks(has_mail or self.has_mail)
        if feedback:
            return feedback
        trouble = self._commit()
        if trouble and trouble != self._reminded_trouble:
            self._reminded_trouble = trouble
            return trouble
        self._pass_on(words, report_id, trouble)
        return None

    def _commit(self) -> str:
        """Returns what keeps the turn's work in a worktree from being committed whole, if anything does."""
        if not self._has_worktree:
            return ""
        from tmuxteam.team.handover import commit_turn  # it loads the worktree code, which most teams do without

        return valid_unicode(commit_turn(self.team, self.name))

    def _remind_of_plans(self) -> str | None:
        for request in approvals.plans_heard_by_lead(self.team, self.cursor):
            if request.id not in self._reminded_plans:
                self._reminded_plans.add(request.id)
                return (
                    f"{request.sender} still waits for a verdict on its plan, and text does not count as one. Use "
                    'SendMessage with {"type":"plan_approval_response","approve":true|false,"feedback":"..."}. '
                    "If you end your turn without that, the user is asked."
                )
        return None

    def _remind_of_tasks(self) -> str | None:
        for task in Tasks(self.actor).in_progress():
            if task.id not in self._reminded_tasks:
                self._reminded_tasks.add(task.id)
                return (
                    f"Task #{task.id} is still in progress. If it is done, mark it "
                    "completed. If you cannot do it, set it to pending. If you are waiting for someone, end your turn."
                )
        return None

    def _run_idle_hooks(self, has_mail: Callable[[], bool]) -> str | None:
        if self._idle_blocks >= MAX_IDLE_BLOCKS:
            self.team.log(
                self.name, "note", f"The TeammateIdle hook refused {MAX_IDLE_BLOCKS} times. Going idle anyway."
            )
            return None
        # With mail waiting it is not going idle after all, and a slow hook must not keep that mail back.
        outcome = run_hooks(self.team, self.name, "TeammateIdle", give_up=has_mail)
        if outcome.halt:
            self.team.log(self.name, "note", f"A TeammateIdle hook stopped {self.name}: {outcome.halt}")
            self._halted = True
            return None
        if not outcome.blocked:
            return None
        self._idle_blocks += 1
        return f"A TeammateIdle hook says that you are not done:\n{outcome.blocked}"

    def report(self, words: list[str], report_id: str) -> None:
        """End a turn that may not go on, whatever it leaves undone."""
        self._pass_on(words, report_id, self._commit())

    def _pass_on(self, words: list[str], report_id: str, trouble: str) -> None:
        """Pass on a turn's last words: a teammate's to the lead, and the lead's to whoever waits for the team."""
        self._idle_blocks = 0
        if self.name == LEAD:
            self.team.store_events(Event(LEAD, "answer", "\n\n".join(words)))
            approvals.pass_plans_to_user(self.team, self.cursor)
            return
        already_sent = self._sent_to_lead()
        text = "\n\n".join(part for part in words if part not in already_sent)
        held = [f"#{task.id}" for task in Tasks(self.actor).in_progress()]
        if held:
            text += f"\n[{self.name} is idle, and still holds task {', '.join(held)}.]"
        if trouble:
            text += f"\n[{self.name} was told: {trouble}]"
        if text.strip():
            text = clip(text.strip(), MAX_MESSAGE_BYTES // 4)
            self.team.post(Message(self.name, LEAD, text, "report", self.hops + 1, id=report_id))
        if self._halted:
            self.actor.stop(self.name)

    def _sent_to_lead(self) -> set[str]:
        """What the member wrote to the lead in this turn. Any of its processes may have, so the disk is asked."""
        texts = set()
        for message, end in self.team.mailbox(LEAD).journal.read(self._lead_mail_start):
            self._lead_mail_start = end
            if message.sender == self.name and message.kind == "message":
                texts.add(message.text.strip())
        return texts

    def continue_turn(self) -> None:
        """The turn began in a process that was killed, so any of this member's mail to the lead may be part of it."""
        self._lead_mail_start = 0

    def interrupted(self, cause: str = "") -> None:
        cause = cause or "The user interrupted it, and may be steering it now."
        approvals.withdraw(self.team, self.name)
        self._recorded = None  # if it was waiting for an answer, the roster still says so
        if self.name == LEAD:
            self.team.log(LEAD, "answer", "")  # its earlier words are not the answer to this turn's news
            approvals.pass_plans_to_user(self.team, self.cursor)
        else:
            notify(self.team, LEAD, f"{self.name} did not finish its turn. {cause}")

    def fail(self, reason: str) -> None:
        """Give up the turn: the member's tasks are freed and the lead is told, once for each reason."""
        if (self.state, self.detail) == (State.FAILED, reason):
            return
        self._assume(State.FAILED, reason)  # first, so that it holds even if nothing can be stored
        self._recorded = None
        self._claim = ""
        if self.name == LEAD:
            approvals.pass_plans_to_user(self.team, self.cursor)
        news = f"{self.name} failed: {reason}\nIt tries again when it next gets a message."
        tell_of_loss(self.team, self.name, news)
        self.set_state(State.FAILED, reason)


def next_mail(mailbox: Mailbox, after: int = 0, most_bytes: int = BATCH_BYTES) -> tuple[list[Message], int]:
    """The unread mail that fits, or else the first message, and the cursor after it. The rest stays unread."""
    mail: list[Message] = []
    start = max(after, mailbox.cursor)
    cursor = start
    for message, end in mailbox.journal.read(start):
        if mail and end - start > most_bytes:
            break
        mail.append(message)
        cursor = end
    return mail, cursor


def describe_claim(actor: Actor, task: Task) -> str:
    lines = [
        f"You have claimed task #{task.id}: its text follows.",
        *Tasks(actor).bring_work(task),
        "Mark it completed with TaskUpdate when it is done.",
    ]
    return notice("\n".join(lines)) + "\n" + render_task(task)


def tell_of_loss(team: Team, name: str, news: str, gone: bool = False) -> None:
    """Free the tasks of a member that cannot go on, and give the lead the news, if there is any."""
    freed = ", ".join(f"#{task.id}" for task in free_tasks_of(team, name))
    if freed and gone and team.roster().get(name).traits.is_agent:
        notify(team, name, f"While you were away, task {freed} went back to pending.")
    if not news or name == LEAD:
        return
    if freed:
        news += f"\nBack to pending: task {freed}."
    notify(team, LEAD, news)
