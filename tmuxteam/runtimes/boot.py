"""A pane's first process: it gets its command and environment from the supervisor, and runs that command.

So a member gets the launching shell's environment with no secret on a command line or on disk. This file runs by its
path, without `site`, and imports only what is built in, because every member waits for it.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import sys

PANES_OWN = ("TERM", "TMUX", "TMUX_PANE")


def main(address: str, name: str) -> None:
    connection = _socket.socket(_socket.AF_UNIX)
    connection.connect(address)
    terminal = os.ttyname(0) if os.isatty(0) else ""
    connection.sendall(f'{{"type":"Boot","name":"{name}","pid":{os.getpid()},"terminal":"{terminal}"}}\n'.encode())
    answer = b"".join(iter(lambda: connection.recv(1 << 20), b""))
    if not answer:
        sys.exit(f"The supervisor did not start {name}. Use `tmuxteam resume {name}`.")
    argv, env, cwd, limit, mark = marshal.loads(answer)
    if sys.platform == "linux":
        import resource

        _, hard = resource.getrlimit(limit)
        if hard == resource.RLIM_INFINITY:
            resource.setrlimit(limit, (mark, hard))
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these, and exec would keep it so
        _signal.signal(number, _signal.SIG_DFL)
    os.chdir(cwd)
    os.execve(argv[0], argv[1:], env | {name: os.environ[name] for name in PANES_OWN if name in os.environ})


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        sys.exit(f"Cannot start {sys.argv[2]}: {error}")
