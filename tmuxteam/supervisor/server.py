"""The supervisor's socket. Each request gets a thread and an answer, whatever goes wrong."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from tmuxteam.base import wire
from tmuxteam.base.errors import TeamError
from tmuxteam.base.files import save
from tmuxteam.base.logs import log_failure
from tmuxteam.base.paths import make_private
from tmuxteam.base.runs import Run

# Returns the answer, or None if it has used the connection in a way of its own.
Handler = Callable[[wire.Question, wire.Connection], wire.Answer | None]
# Seen from this side, these mean that the asker has gone.
HUNG_UP = (wire.SupervisorGone, ConnectionError)


def listen(run: Run, handler: Handler) -> None:
    save(make_private(run.address.parent) / "run.json", run)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(run.address))
    listener.listen(256)
    threading.Thread(target=_accept, args=(listener, handler), daemon=True).start()


def _accept(listener: socket.socket, handler: Handler) -> None:
    while True:
        try:
            connection = wire.Connection(listener.accept()[0])
            threading.Thread(target=_serve, args=(connection, handler), daemon=True).start()
        except (OSError, RuntimeError) as error:  # out of files or threads, which may pass
            log_failure("Accepting a request", error)
            time.sleep(1)


def _serve(connection: wire.Connection, handler: Handler) -> None:
    with closing(connection), suppress(*HUNG_UP):
        answer = _answer(connection, handler)
        if answer:
            connection.send(answer)


def _answer(connection: wire.Connection, handler: Handler) -> wire.Answer | None:
    doing = "Reading a request"
    try:
        question: wire.Question = connection.receive(wire.Question)
        doing = f"The supervisor's {type(question).__name__} request"
        return handler(question, connection)
    except HUNG_UP:
        raise
    except TeamError as error:  # a refusal, which is the asker's business alone
        return wire.Answer(error=str(error))
    except Exception as error:  # noqa: BLE001  With no answer, the asker would take the supervisor for dead.
        return wire.Answer(error=log_failure(doing, error))
