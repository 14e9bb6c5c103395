"""What each member has spent. Only the supervisor writes it."""

from typing import Literal

from tmuxteam.base.specs import Record


class Usage(Record):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    dollars: float | None = 0  # None once any call had no known price
    context_tokens: int = 0
    context_window: int = 0
    partial_dollars: float = 0  # what the priced calls cost, once `dollars` is None

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.output_tokens

    @property
    def known_dollars(self) -> float:
        """The cost of the calls whose price is known. A budget is held against this."""
        if self.dollars is None:
            return self.partial_dollars
        return self.dollars

    def __add__(self, later: "Usage") -> "Usage":
        total = Usage(
            calls=self.calls + later.calls,
            input_tokens=self.input_tokens + later.input_tokens,
            output_tokens=self.output_tokens + later.output_tokens,
            cache_read_tokens=self.cache_read_tokens + later.cache_read_tokens,
            cache_write_tokens=self.cache_write_tokens + later.cache_write_tokens,
            context_tokens=later.context_tokens,
            context_window=later.context_window,
        )
        known = self.known_dollars + later.known_dollars
        if self.dollars is None or later.dollars is None:
            total.dollars = None
            total.partial_dollars = known
        else:
            total.dollars = known
        return total

    def show_cost(self) -> str:
        if self.dollars is not None:
            return _show_dollars(self.dollars)
        if self.partial_dollars:
            return f"{_show_dollars(self.partial_dollars)} + unknown"
        return "unknown"

    def show_context(self) -> str:
        return _show_share(self.context_tokens, self.context_window)

    def show_cached(self) -> str:
        return _show_share(self.cache_read_tokens, self.prompt_tokens)


def _show_dollars(dollars: float) -> str:
    if dollars >= 1:
        return f"${dollars:.2f}"
    return f"${dollars:.3f}"


def _show_share(part: int, whole: int) -> str:
    if not whole:
        return ""
    return f"{part / whole:.0%}"


class Ledger(Record):
    members: dict[str, Usage] = {}
    version: Literal[1] = 1

    def of(self, name: str) -> Usage:
        return self.members.get(name) or Usage()

    @property
    def total(self) -> Usage:
        return sum(self.members.values(), Usage())
