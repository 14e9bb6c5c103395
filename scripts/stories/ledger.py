"""The oracle: who wrote what, and where it must be. It uses none of tmuxteam's code.

Every write is a line with a unique token. A write that overwrites or deletes tokens is their *successor*, and travels
with that change. These are the only exemptions:

- A token may be missing wherever its successor is, or that one's successor. This covers a version that its author or a
  later writer overwrote, and the intermediate versions under a squash.
- What the user dropped may become unreachable, unless a teammate wrote it in a worktree that is still there.
- A teammate's work need not land again if the user committed on top of it and then dropped both. It must stay
  reachable. Work whose merge the user only undid must land again.
- A token that was overwritten or dropped may come back if a teammate kept it in resolving a conflict or moved it
  to another file, or if a merge that says so is forced.
- An overwritten token may come back if the user dropped it or a change that removed it: git sees the same deletion on
  both sides as one.
- `sync` need not take a dropped commit out of a worktree whose own work was dropped under that commit.
- A teammate's tokens in the ignored file need not land if the command names that file. They must stay reachable.
"""

from collections import defaultdict


class Ledger:
    def __init__(self):
        self._serial = 0
        self.successors = defaultdict(set)
        self.work = defaultdict(set)  # what each teammate has written in its present worktree
        self.secrets = set()  # what was written in the file that the user may ignore
        self.built_on = set()  # what the user has made a commit on top of
        self.dropped = set()
        self.dropped_commits = set()
        self.own_commits = set()  # those that the user made without tmuxteam
        self.abandoned = set()  # what the user built on and then dropped
        self.kept_by_teammate = set()

    def new_token(self, author, replaces=()):
        self._serial += 1
        token = f"<{author}-{self._serial}>"
        for old in replaces:
            self.successors[old].add(token)
        if author != "user":
            self.work[author].add(token)
        return token

    def drop(self, tokens, commits):
        self.dropped |= tokens
        self.abandoned |= tokens & self.built_on
        self.dropped_commits |= commits & self.own_commits

    def overwritten(self):
        return {token for token, later in self.successors.items() if later}

    def dropped_by_author(self):
        return {token for token in self.dropped if token.startswith("<user-")} - self.kept_by_teammate

    def _is_held(self, token, present):
        return token in present or any(self._is_held(later, present) for later in self.successors[token])

    def must_hold(self, place, present, wanted):
        missing = sorted(token for token in wanted if not self._is_held(token, present))
        assert not missing, f"{place} lacks {missing}"

    def must_stay_reachable(self, before, after):
        given_up = self.dropped.difference(*self.work.values())
        self.must_hold("Everything that is reachable", after | given_up, before)

    def must_not_revive(self, place, before, after):
        back = (after - before) & self.dropped_by_author()
        assert not back, f"{place} has {sorted(back)} again, which the user dropped"
        stale = self._overwritten_in(after) - self._overwritten_in(before) - self.kept_by_teammate
        stale = {token for token in stale if self.dropped.isdisjoint({token, *self.successors[token]})}
        assert not stale, f"{place} has {sorted(stale)}, and also the change that removed it"

    def _overwritten_in(self, tokens):
        return {token for token in tokens if self.successors[token] & tokens}
