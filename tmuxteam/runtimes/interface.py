"""What the rest of tmuxteam asks of a runtime."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import NamedTuple

from tmuxteam.base import wire
from tmuxteam.base.errors import TeamError
from tmuxteam.base.runs import Run
from tmuxteam.base.specs import Role, TeamConfig
from tmuxteam.base.traits import RUNTIMES
from tmuxteam.model.service import ModelService
from tmuxteam.model.spending import Spending
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team

Env = Mapping[str, str]


class ProcessSpec(NamedTuple):
    argv: list[str]
    env: Env


class Settling(NamedTuple):
    """A foreign program has started once it has lasted a while, and then gone quiet or had enough processor time."""

    seconds: float
    processor_seconds: float


class Services(NamedTuple):
    """What the supervisor offers a runtime."""

    team: Team
    spending: Spending
    model: ModelService
    paused: Callable[[], str]  # why no model call may be made now, if so


class Handle:
    """The supervisor's side of one running member. A runtime overrides what it can do."""

    def __init__(self, member: Member) -> None:
        self.member = member

    def head_start(self) -> None:
        """Do what can be done for a new member while its process loads. The process waits until this returns."""

    def serve(self, question: wire.Model | wire.Hooked, connection: wire.Connection) -> None:
        """Answer the member's own process."""
        raise TeamError(f"The {self.member.runtime} runtime takes no {type(question).__name__} request.")

    def await_new_settings(self) -> None:
        """At `resume`, return once the running member follows the settings as they are now."""

    def interrupt(self) -> None:
        raise TeamError(f"{self.member.name} runs on the {self.member.runtime} runtime: interrupt it in its own pane.")


class Runtime(ABC):
    requirement = ""  # the name of its row in `doctor`, if it needs something that may be missing
    settling: Settling | None = None  # None if the member's own process reports that it has started

    def available(self, env: Env) -> bool:
        """A quick guess, for choosing a runtime when none is given."""
        return True

    def diagnose(self, env: Env) -> str:
        """Say what it would run on, or raise with what is missing and how to get it."""
        return "ready"

    def model_id(self, name: str | None, env: Env) -> str | None:
        """What to start it with, given the model's name as a person wrote it."""
        return name

    def check(self, member: Member, role: Role, config: TeamConfig, env: Env) -> list[str]:
        """Refuse what this runtime cannot keep, beyond what its traits say. Returns what the user should know."""
        return []

    @abstractmethod
    def command(self, team: Team, run: Run, member: Member, env: Env) -> ProcessSpec: ...

    def attach(self, member: Member, services: Services, env: Env) -> Handle:
        """Called in the supervisor once the member has a process, and before that process runs its command."""
        return Handle(member)


def runtime_named(name: str) -> Runtime:
    """Each runtime is loaded only if it is used."""
    runtime: Runtime = import_module(RUNTIMES[name].module).RUNTIME
    return runtime
