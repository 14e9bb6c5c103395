"""The entry point."""

import os
import sys

from tmuxteam.base import startup


def main() -> None:
    startup.run_briefly()
    supervisor = None
    if sys.argv[1:2] == ["spawn"]:
        from tmuxteam.launch.start import start_supervisor

        supervisor = start_supervisor()  # it loads on another core while the options are read
    from tmuxteam.cli import cli

    try:
        cli(prog_name="tmuxteam", obj=supervisor)
    except SystemExit as done:  # everything is flushed as it is written, and unloading takes a tenth of a `send`
        os._exit(done.code if isinstance(done.code, int) else 0)


if __name__ == "__main__":
    main()
