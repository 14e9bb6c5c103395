"""Sending new `api` members' first requests for them. Python takes longer to load than the rest of a start together."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tmuxteam.agent.loop import AgentLoop
from tmuxteam.agent.presence import Unseen
from tmuxteam.model.client import ModelClient
from tmuxteam.store.team import Team

Begin = Callable[[str, dict[str, Any]], None]


class _DirectClient(ModelClient):
    """Hands the request straight to the broker, which keeps the reply until the member connects."""

    under_way = False

    def __init__(self, name: str, begin: Begin) -> None:
        self._name = name
        self._begin = begin

    def request(self, body: dict[str, Any]) -> None:
        self._begin(self._name, body)


def give_head_start(team: Team, name: str, begin: Begin) -> None:
    if team.config.trusted and Path(team.config.project, ".mcp.json").exists():
        return  # a request lists the tools of the member's MCP servers, which only its own process starts
    AgentLoop(team, name, _DirectClient(name, begin), Unseen()).head_start()
