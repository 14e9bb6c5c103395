"""The team's one ledger and one budget."""

import threading
from contextlib import suppress

from tmuxteam.base.files import save
from tmuxteam.store import wakeups
from tmuxteam.store.team import Team
from tmuxteam.store.usage import Usage

SAVE_SECONDS = 0.05  # the disk is left to the tool calls that a reply sets off


class Spending:
    def __init__(self, team: Team) -> None:
        self.team = team
        self.ledger = team.ledger()
        self._lock = threading.Lock()
        self._unsaved = False
        self._closed = False

    def add(self, name: str, usage: Usage) -> None:
        with self._lock:
            self.ledger.members[name] = self.ledger.of(name) + usage
            if not self._unsaved:
                self._unsaved = True
                threading.Timer(SAVE_SECONDS, self._save).start()

    def _save(self) -> None:
        with self._lock, suppress(OSError):  # on a full disk the total in memory still holds the budget
            if self._unsaved and not self._closed:
                self._unsaved = False
                save(self.team.folder / "usage.json", self.ledger)
        self.team.wake(wakeups.EVENTS)

    def close(self) -> None:
        self._save()
        self._closed = True

    def exceeded(self) -> str:
        """Why the team may make no further call, if so."""
        launch = self.team.config
        if launch.budget is None and launch.max_tokens is None:
            return ""
        with self._lock:
            total = self.ledger.total
        if launch.budget is not None and (total.dollars or 0) >= launch.budget:
            return f"The budget of ${launch.budget:g} is spent. Go on with `tmuxteam resume --budget USD`."
        if launch.max_tokens is not None and total.tokens >= launch.max_tokens:
            return f"The limit of {launch.max_tokens:,} tokens is reached. Go on with `tmuxteam resume --max-tokens N`."
        return ""
