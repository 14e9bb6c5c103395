"""One team's files, and the doorbells that go with changing them."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from tmuxteam.base import paths
from tmuxteam.base.errors import Damaged, TeamError
from tmuxteam.base.files import load, locked, save
from tmuxteam.base.runs import Run
from tmuxteam.base.specs import Role, TeamConfig
from tmuxteam.base.terms import LEAD, NAME, USER, State, check_name
from tmuxteam.base.text import clip
from tmuxteam.store import wakeups
from tmuxteam.store.board import Board
from tmuxteam.store.events import Event, Kind
from tmuxteam.store.journal import Journal
from tmuxteam.store.mailbox import Mailbox, Message
from tmuxteam.store.requests import RequestStore
from tmuxteam.store.roster import Member, Roster
from tmuxteam.store.usage import Ledger

EVENT_CHARACTERS = 4000


def names_in(folder: Path) -> list[str]:
    return sorted(name for name in os.listdir(folder) if re.fullmatch(NAME, name)) if folder.is_dir() else []


class Team:
    def __init__(self, name: str, root: Path | None = None) -> None:
        self.name = check_name(name, "team")
        self.root = root or paths.root()
        self.folder = self.root / "tmuxteam" / name
        self.roster_file = self.root / "teams" / name / "config.json"
        self.board = Board(self.root / "tasks" / name, self.folder)
        self.requests = RequestStore(self.folder)
        self.events: Journal[Event] = Journal(self.folder / "events.jsonl", Event, lossy=True)

    @classmethod
    def all(cls, listed_in: str = "tmuxteam") -> list["Team"]:
        """Every team of ours. Those with a folder in `teams` are the ones that have not ended."""
        root = paths.root()
        return [team for name in names_in(root / listed_in) if (team := cls(name, root)).exists]

    @property
    def exists(self) -> bool:
        return os.path.exists(self.folder / "launch.json") or os.path.exists(self.folder / "run.json")

    @property
    def ended(self) -> bool:
        return not (os.path.exists(self.folder / "run.json") or os.path.exists(self.roster_file))

    def check_free(self) -> None:
        """A name is taken, whatever its case, by any team that still has files: ours or Claude Code's."""
        homes = [self.root / "tmuxteam"]
        homes += [root / kind for root in {self.root, paths.claude_home()} for kind in ("teams", "tasks")]
        for name in (name for home in homes for name in names_in(home) if name.lower() == self.name.lower()):
            other = Team(name, self.root)
            if other.exists and other.ended:
                raise TeamError(
                    f"The name {self.name} is taken by the ended team {name}. Pick another, go on with "
                    f"`tmuxteam resume --team {name}`, or delete it with `tmuxteam cleanup --purge {name}`."
                )
            raise TeamError(f"The name {self.name} is taken by the team {name}. Pick another.")

    @cached_property
    def config(self) -> TeamConfig:
        return self.read_config()

    def read_config(self) -> TeamConfig:
        if config := load(self.folder / "launch.json", TeamConfig):
            return config
        raise Damaged(f"{self.folder / 'launch.json'} is gone. `tmuxteam stop` can still end the team.")

    def save_config(self, config: TeamConfig) -> None:
        save(self.folder / "launch.json", config)
        self.config = config

    def run(self) -> Run | None:
        """The roster has a copy, so one damaged file does not put a running team out of reach."""
        with suppress(Damaged):
            if run := load(self.folder / "run.json", Run):
                return run
        return roster.run if (roster := load(self.roster_file, Roster)) else load(self.folder / "run.json", Run)

    def ledger(self) -> Ledger:
        return load(self.folder / "usage.json", Ledger) or Ledger()

    def role(self, name: str) -> Role:
        return load(self.file_of(name, "role.json"), Role) or Role()

    def file_of(self, name: str, kind: str) -> Path:
        return self.folder / "members" / f"{name}.{kind}"

    def life_lock(self) -> AbstractContextManager[None]:
        """Held while the team is being resumed or taken down."""
        return locked(self.folder / "life.lock", seconds=20)

    def roster(self) -> Roster:
        if roster := load(self.roster_file, Roster) or load(self.folder / "roster.json", Roster):
            return roster
        raise TeamError(
            f"The roster of team {self.name} is gone: {self.roster_file}. `tmuxteam cleanup` removes the rest."
        )

    @contextmanager
    def edit_roster(self) -> Iterator[Roster]:
        with locked(self.folder / "roster.lock"):
            yield (roster := self.roster())
            save(self.roster_file if self.roster_file.exists() else self.folder / "roster.json", roster)
        self.wake(wakeups.ROSTER)

    @contextmanager
    def edit_member(self, name: str) -> Iterator[Member]:
        with self.edit_roster() as roster:
            member = roster.get(name)
            before = member.state, member.detail
            yield member
            if changed := (member.state, member.detail) != before:
                member.since = time.time()
        if changed:
            self.log(member.name, "state", member.state, member.detail)

    def set_state(self, name: str, state: State, detail: str = "", hops: int | None = None) -> None:
        """What a member says of itself. It cannot take back its own death."""
        with self.edit_member(name) as member:
            if not member.state.gone:
                member.state, member.detail = state, detail
                member.hops = member.hops if hops is None else hops

    def holder(self, name: str) -> str:
        """With no lead, the lead's place is the user's."""
        return USER if name == LEAD and not self.config.has_lead else name

    def mailbox(self, name: str) -> Mailbox:
        return Mailbox(self.folder / "mail", self.holder(name))

    def post(self, message: Message) -> None:
        self.mailbox(message.to).put(message)
        self.wake(self.holder(message.to))
        self.log(message.sender, "mail", clip(message.text, EVENT_CHARACTERS), message.to)

    def log(self, who: str, kind: Kind, text: str, detail: str = "") -> None:
        self.record(Event(who, kind, text, detail))

    def record(self, *events: Event) -> None:
        try:
            with locked(self.folder / "events.lock"):
                for event in events:
                    self.events.append(event, durable=False)
        except (OSError, TeamError):
            return  # What it tells of is already stored, and reporting that as failed would have it done twice.
        self.wake(wakeups.EVENTS)

    def _wakeup_folder(self) -> Path | None:
        with suppress(Damaged):
            return Path(run.folder) if (run := self.run()) else None
        return None

    def wake(self, topic: str) -> None:
        wakeups.wake(self._wakeup_folder(), topic)

    def listen(self, *topics: str) -> wakeups.Listener:
        return wakeups.Listener(self._wakeup_folder, *topics)
