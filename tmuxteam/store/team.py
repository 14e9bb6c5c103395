"""One team's files, and the wake-ups that go with changing them."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from tmuxteam.base import paths
from tmuxteam.base.errors import Damaged, TeamError
from tmuxteam.base.files import decode, load, locked, save
from tmuxteam.base.runs import Run
from tmuxteam.base.specs import Role, TeamConfig
from tmuxteam.base.terms import LEAD, NAME, USER, State, check_name
from tmuxteam.base.text import clip
from tmuxteam.store import wakeups
from tmuxteam.store.board import Board
from tmuxteam.store.events import Event, Kind
from tmuxteam.store.journal import Journal
from tmuxteam.store.landings import LandingStore
from tmuxteam.store.mailbox import Mailbox, Message
from tmuxteam.store.requests import RequestStore
from tmuxteam.store.roster import Member, Roster
from tmuxteam.store.usage import Ledger

EVENT_CHARACTERS = 4000


def names_in(folder: Path) -> list[str]:
    if not folder.is_dir():
        return []
    return sorted(name for name in os.listdir(folder) if re.fullmatch(NAME, name))


class Team:
    def __init__(self, name: str, root: Path | None = None) -> None:
        self.name = check_name(name, "team")
        self.root = root or paths.root()
        self.folder = self.root.joinpath("tmuxteam", name)
        self.roster_file = self.root.joinpath("teams", name, "config.json")
        self._config: tuple[object, TeamConfig] | None = None  # with the identity of the file that it was read from

    # These are built when they are first used, because `ls` and `cleanup` make a Team for every team.
    @cached_property
    def board(self) -> Board:
        return Board(self.root / "tasks" / self.name, self.folder)

    @cached_property
    def requests(self) -> RequestStore:
        return RequestStore(self.folder)

    @cached_property
    def landings(self) -> LandingStore:
        return LandingStore(self.folder)

    @cached_property
    def events(self) -> Journal[Event]:
        return Journal(self.folder / "events.jsonl", Event, lossy=True)

    @property
    def log_file(self) -> Path:
        return self.folder / "supervisor.log"

    @classmethod
    def all(cls, listed_in: str = "tmuxteam") -> list["Team"]:
        """Every team of ours. Those with a folder in `teams` are the ones that have not ended."""
        root = paths.root()
        teams = (cls(name, root) for name in names_in(root / listed_in))
        return [team for team in teams if team.exists]

    @property
    def exists(self) -> bool:
        return os.path.exists(f"{self.folder}/launch.json") or os.path.exists(f"{self.folder}/run.json")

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

    @property
    def config(self) -> TeamConfig:
        """The same object until `resume` replaces the file, so every running process takes up new settings."""
        path = f"{self.folder}/launch.json"
        try:
            status = os.stat(path)
            identity = (status.st_ino, status.st_mtime_ns, status.st_size)
            if self._config is None or self._config[0] != identity:
                with open(path, "rb", buffering=0) as file:
                    self._config = (identity, decode(file.read(), TeamConfig, path))
        except FileNotFoundError:
            if self._config is None:
                raise Damaged(f"{path} is gone. `tmuxteam stop` can still end the team.") from None
        except Damaged:
            if self._config is None:
                raise
        return self._config[1]

    def save_config(self, config: TeamConfig) -> None:
        save(self.folder / "launch.json", config)

    def run(self) -> Run | None:
        """The roster has a copy, so one damaged file does not put a running team out of reach."""
        try:
            run = load(self.folder / "run.json", Run)
        except Damaged:
            if not self.roster_file.exists():
                raise
            run = None
        if run:
            return run
        roster = load(self.roster_file, Roster)
        return roster.run if roster else None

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
        roster = load(self.roster_file, Roster) or load(self.folder / "roster.json", Roster)
        if not roster:
            raise TeamError(
                f"The roster of team {self.name} is gone: {self.roster_file}. `tmuxteam cleanup` removes the rest."
            )
        return roster

    @contextmanager
    def edit_roster(self) -> Iterator[Roster]:
        with locked(self.folder / "roster.lock"):
            roster = self.roster()
            yield roster
            if self.roster_file.exists():
                save(self.roster_file, roster)
            else:  # the team has ended, and only the copy for `resume` is left
                save(self.folder / "roster.json", roster)
        self.wake(wakeups.ROSTER)

    @contextmanager
    def edit_member(self, name: str) -> Iterator[Member]:
        with self.edit_roster() as roster:
            member = roster.get(name)
            before = (member.state, member.detail)
            yield member
            changed = (member.state, member.detail) != before
            if changed:
                member.since = time.time()
        if changed:
            self.log(member.name, "state", member.state, member.detail)

    def set_state(
        self, name: str, state: State, detail: str = "", hops: int | None = None, in_pane: bool = False
    ) -> None:
        """Record what a member says of itself. It cannot take back its own death."""
        with self.edit_member(name) as member:
            if member.state.gone:
                return
            member.state = state
            member.detail = detail
            member.asks_in_pane = in_pane
            if hops is not None:
                member.hops = hops

    def holder(self, name: str) -> str:
        """Who holds the mail and tasks of this name. With no lead, the lead's are the user's."""
        if name == LEAD and not self.config.has_lead:
            return USER
        return name

    def mailbox(self, name: str) -> Mailbox:
        return Mailbox(self.folder / "mail", self.holder(name))

    def post(self, message: Message) -> None:
        self.mailbox(message.to).put(message)
        self.wake(self.holder(message.to))
        self.log(message.sender, "mail", clip(message.text, EVENT_CHARACTERS), message.to)

    def log(self, who: str, kind: Kind, text: str, detail: str = "") -> None:
        self.record(Event(who, kind, text, detail))

    def record(self, *events: Event) -> None:
        """Never fails: what an event tells of is already stored, and an error would have it done twice."""
        with suppress(OSError, TeamError):
            self.store_events(*events)

    def store_events(self, *events: Event) -> None:
        with locked(self.folder / "events.lock"):
            for event in events:
                self.events.append(event, durable=False)
        self.wake(wakeups.EVENTS)

    def _wakeup_folder(self) -> Path | None:
        try:
            run = self.run()
        except Damaged:
            return None
        return Path(run.folder) if run else None

    def wake(self, topic: str) -> None:
        wakeups.wake(self._wakeup_folder(), topic)

    def listen(self, *topics: str) -> wakeups.Listener:
        return wakeups.Listener(self._wakeup_folder, *topics)
