"""The shell."""

from typing import Annotated

from tmuxteam.base.errors import TeamError
from tmuxteam.permissions.policy import Access
from tmuxteam.tools.base import Tool, Workspace
from tmuxteam.tools.team import about

LONGEST_MS = 600_000


class Bash(Tool):
    """Run a Bash command. Each starts afresh in your working folder, with no standard input.
    Long output loses its middle."""

    command: str
    timeout: Annotated[int, about("Milliseconds; 120000 by default, 600000 at most")] = 120_000

    def need(self) -> Access:
        return Access("Bash", "shell", self.command)

    def as_response(self, result: str, workspace: Workspace) -> object:
        return {"stdout": result, "stderr": "", "interrupted": False}

    def run(self, workspace: Workspace) -> str:
        from tmuxteam.base import shell

        seconds = min(self.timeout, LONGEST_MS) / 1000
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
