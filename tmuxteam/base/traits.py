"""The table of runtimes. It is plain data, so any layer can ask what a member can do without loading a runtime."""

from msgspec import Struct


class Traits(Struct, frozen=True):
    module: str  # holds the runtime's code, as RUNTIME
    is_agent: bool = True  # a model takes turns in it, so it has a role, a model and a mode, and is woken for news
    needs_pane: bool = False  # it cannot run in-process
    metered: bool = False  # tmuxteam makes its model calls, so a budget holds for it
    follows_mode: bool = False  # a new permission mode holds from its next tool call
    leaves_when_asked: bool = False  # it exits between two steps once its `leaving` file exists


# With no runtime given, an agent gets the first that is available.
RUNTIMES = {
    "api": Traits("tmuxteam.runtimes.api.runtime", metered=True, follows_mode=True, leaves_when_asked=True),
    "claude": Traits("tmuxteam.runtimes.claude.runtime", needs_pane=True),
    "command": Traits("tmuxteam.runtimes.command", is_agent=False),
}

AGENT_RUNTIMES = [name for name, traits in RUNTIMES.items() if traits.is_agent]
[PROGRAM_RUNTIME] = [name for name, traits in RUNTIMES.items() if not traits.is_agent]  # what `--command` chooses
