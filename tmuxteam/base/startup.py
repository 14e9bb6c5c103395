"""The tricks that make processes start sooner. This file imports only what is built in."""

import gc
import sys

# -P keeps the project's own files from being imported in place of ours.
PYTHON = (sys.executable, "-P", "-X", "utf8", "-m")
# For a script that runs by its path and needs nothing installed.
BARE_PYTHON = (sys.executable, "-I", "-S")


def run_briefly() -> None:
    """A command is over long before a collection would pay."""
    gc.set_threshold(100_000)


def begin_loading() -> None:
    """Imports make no garbage, and collecting would cost a third of their time."""
    gc.disable()


def end_loading() -> None:
    gc.freeze()
    gc.enable()


def switch_threads_quickly(seconds: float) -> None:
    """A thread that imports or draws must not keep another from its mail for the usual 5 ms."""
    sys.setswitchinterval(seconds)
