"""The team's one ledger and one budget."""

import logging
import threading

from tmuxteam.base.errors import explain
from tmuxteam.base.files import save
from tmuxteam.store import wakeups
from tmuxteam.store.team import Team
from tmuxteam.store.usage import Usage

SAVE_SECONDS = 0.05  # saving waits this long, so that the tool calls in a reply get the disk first

log = logging.getLogger(__name__)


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
        with self._lock:
            if self._unsaved and not self._closed:
                self._unsaved = False
                try:
                    save(self.team.folder / "usage.json", self.ledger)
                except OSError as error:  # the total in memory still holds the budget
                    log.warning("The team's usage was not saved: %s", explain(error))
        self.team.wake(wakeups.EVENTS)

    def close(self) -> None:
        self._save()
        self._closed = True

    def exceeded(self) -> str:
        """Why the team may make no further model call, or "" if it may."""
        config = self.team.config
        if config.budget is None and config.max_tokens is None:
            return ""
        with self._lock:
            total = self.ledger.total
        if config.budget is not None and total.known_dollars >= config.budget:
            return f"The budget of ${config.budget:g} is spent. Go on with `tmuxteam resume --budget USD`."
        if config.max_tokens is not None and total.tokens >= config.max_tokens:
            return f"The limit of {config.max_tokens:,} tokens is reached. Go on with `tmuxteam resume --max-tokens N`."
        return ""
