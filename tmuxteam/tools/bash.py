"""The shell."""

import os
from typing import Annotated

from tmuxteam.base.errors import TeamError
from tmuxteam.permissions.policy import Access
from tmuxteam.tools.base import Tool, Workspace, about

USUAL_MS = 120_000
LONGEST_MS = 600_000


class Bash(Tool):
    """Run a Bash command. Each starts afresh in your working folder, with no standard input.
    Long output loses its middle."""

    captions = ("description",)

    command: str
    timeout: Annotated[int | None, about("Milliseconds; usually 120000 by default, and 600000 at most")] = None

    def access(self) -> Access:
        return Access("Bash", "shell", self.command)

    def as_response(self, result: str, workspace: Workspace) -> object:
        return {"stdout": result, "stderr": "", "interrupted": False}

    def run(self, workspace: Workspace) -> str:
        from tmuxteam.base import shell

        seconds = self._seconds()
        # With an empty file as its input, ripgrep would search that file instead of the folder.
        command = shell.Command(["bash", "-c", f"exec 2>&1 </dev/null; {self.command}"], seconds)
        with workspace.permissions.environment(self.command) as variables:
            [done] = shell.run([command], str(workspace.cwd), env=variables)
        output = (done.stdout + done.stderr).rstrip()
        if done.code is None:
            raise TeamError(f"{output}\n[Timed out after {seconds:g} s, and was killed.]".lstrip())
        if done.code:
            raise TeamError(f"{output}\n[Exit code {done.code}]".lstrip())
        return output or "[No output]"

    def _seconds(self) -> float:
        usual = _milliseconds("BASH_DEFAULT_TIMEOUT_MS", USUAL_MS)
        longest = max(_milliseconds("BASH_MAX_TIMEOUT_MS", LONGEST_MS), usual)
        return min(self.timeout or usual, longest) / 1000


def _milliseconds(variable: str, default: int) -> int:
    """As in Claude Code, a value that is no positive number counts as not set."""
    text = os.environ.get(variable, "").strip()
    if text.isdecimal() and int(text) > 0:
        return int(text)
    return default
