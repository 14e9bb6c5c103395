"""Starting a supervisor."""

import os
import socket
import subprocess

from tmuxteam.base.startup import PYTHON
from tmuxteam.model.catalog import without_secrets


def start_supervisor() -> socket.socket:
    """It waits for a `StartRequest` on the returned socket, and exits if that closes first."""
    ours, theirs = socket.socketpair()
    with theirs:
        subprocess.Popen(
            [*PYTHON, "tmuxteam.supervisor.process"],
            env=without_secrets(os.environ),
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
    return ours
