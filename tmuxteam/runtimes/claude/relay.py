"""The command behind each of our Claude Code hooks: it hands the event to the supervisor, and its answer back.

Like `boot.py`, it runs by its path and imports only what is built in, because Claude Code waits for it.
"""

import _socket
import marshal
import sys

GONE = "The team's supervisor is gone. Go on with `tmuxteam resume`."
# With no supervisor, a guard refuses the call, and any other hook that Claude Code waits for ends the turn.
UNANSWERED = {"guard": (2, GONE.encode()), "tell": (0, f'{{"continue":false,"stopReason":"{GONE}"}}'.encode())}


def main(address: str, name: str, purpose: str) -> int:
    event = sys.stdin.buffer.read().replace(b"\n", b" ")
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.connect(address)
        connection.sendall(
            f'{{"type":"Hooked","name":"{name}","purpose":"{purpose}","event":'.encode() + event + b"}\n"
        )
        answer = b"".join(iter(lambda: connection.recv(1 << 20), b""))
    except OSError:
        answer = b""
    if answer.startswith(b"{"):  # the supervisor's answer to a request that failed
        code = 2 if purpose == "guard" else 1
        text = answer
    elif answer:
        code, text = marshal.loads(answer)
    else:
        code, text = UNANSWERED.get(purpose, (0, b""))
    stream = sys.stderr if code else sys.stdout
    stream.buffer.write(text)
    return int(code)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
