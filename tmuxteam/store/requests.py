"""Questions that wait for a person or the lead, and the standing permissions that came of them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from msgspec import field

from tmuxteam.base.errors import TeamError
from tmuxteam.base.files import load, locked, save
from tmuxteam.base.specs import Record


class Verdict(Record):
    approved: bool
    by: str
    reason: str = ""


class Request(Record):
    sender: str = field(name="from")
    kind: Literal["permission", "plan"]
    title: str
    body: str  # the command, the diff or the plan
    call: str  # the tool call that waits, so that a resumed member finds its request again
    grant: str = ""  # what "always" would allow
    for_lead: bool = False  # else only the user can answer it
    passed_on: bool = False  # it was for the lead, which did not answer
    is_diff: bool = False
    id: str = ""
    verdict: Verdict | None = None


class RequestQueue(Record):
    requests: list[Request] = []
    grants: list[str] = []
    last_id: int = 0
    version: Literal[1] = 1

    @property
    def open(self) -> list[Request]:
        return [request for request in self.requests if request.verdict is None]

    def get_open(self, request_id: str) -> Request:
        for request in self.open:
            if request.id == request_id.strip().removeprefix("#"):
                return request
        ids = ", ".join(request.id for request in self.open) or "none"
        raise TeamError(f"There is no open request {request_id[:40]!r}. Open requests: {ids}.")


class RequestStore:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "requests.json"

    def read(self) -> RequestQueue:
        return load(self._path, RequestQueue) or RequestQueue()

    @contextmanager
    def edit(self) -> Iterator[RequestQueue]:
        with locked(self._path.with_suffix(".lock")):
            queue = self.read()
            yield queue
            save(self._path, queue)

    def withdraw(self, sender: str) -> None:
        if os.path.exists(self._path):
            with self.edit() as queue:
                queue.requests = [request for request in queue.requests if request.sender != sender]
