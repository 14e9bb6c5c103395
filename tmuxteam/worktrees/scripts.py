"""Run the user's --setup and --check commands, and say how they are getting on."""

import math
import time
from collections.abc import Callable, Mapping

from tmuxteam.base import shell
from tmuxteam.base.errors import TeamError
from tmuxteam.base.git import without_git_variables
from tmuxteam.base.terms import Progress
from tmuxteam.base.text import duration, one_line

REMINDER_SECONDS = 5


def run_script(
    what: str,
    command: str,
    folder: str,
    env: Mapping[str, str],
    progress: Progress,
    give_up: Callable[[], bool] | None = None,
) -> None:
    """Raises with its output if it fails. `what` starts each sentence about it."""
    began = time.monotonic()
    reminded = began

    def while_waiting() -> bool:
        nonlocal reminded
        if time.monotonic() - reminded >= max(REMINDER_SECONDS, (reminded - began) / 4):
            reminded = time.monotonic()
            progress(f"{what} is still running, after {duration(reminded - began)}.")
        return give_up is not None and give_up()

    progress(f"{what} runs: {one_line(command)}")
    script = shell.Command(["bash", "-c", f"exec 2>&1 </dev/null; {command}"], math.inf)
    variables = without_git_variables(env) | {"PWD": folder}
    try:
        [done] = shell.run([script], folder, env=variables, give_up=while_waiting)
    except shell.GaveUp:
        raise TeamError(f"{what} was stopped.") from None
    except ValueError as error:  # a NUL character in the command
        raise TeamError(f"{what} cannot be started: {error}.") from None
    if done.code:
        output = (done.stdout + done.stderr).rstrip() or "It printed nothing."
        raise TeamError(f"{what} failed with exit code {done.code}: {one_line(command)}\n{output}")
    progress(f"{what} passed, in {duration(time.monotonic() - began)}.")
