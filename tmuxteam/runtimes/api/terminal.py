"""Taking over a pane's terminal. This loads first, so it imports only what is built in."""

import os
import termios
import tty

PROMPT = "› "


def take_input() -> None:
    """From here on the terminal keeps each key, and marks pasted text, until the editor reads them."""
    mode = termios.tcgetattr(0)
    mode[tty.LFLAG] &= ~(termios.ECHO | termios.ICANON | termios.ISIG | termios.IEXTEN)
    mode[tty.IFLAG] &= ~(termios.ICRNL | termios.IXON)
    mode[tty.CC][termios.VMIN] = 1
    termios.tcsetattr(0, termios.TCSANOW, mode)
    os.write(1, f"\x1b[?2004h{PROMPT}".encode())
