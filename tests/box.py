"""A place to run tmuxteam for real: a clean environment, a scratch home, a private tmux server and a made-up key.

The tests and the scripts share it.
"""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict, deque
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from tmuxteam.demo.server import ScriptedModel, reply
from tmuxteam.store.team import Team

TOOLS = Path(__file__).parents[1] / ".tools"
CLAUDE = next(TOOLS.glob("claude/node_modules/@anthropic-ai/claude-code-*/claude"), None)
SLEEP = "sleep 600"


def until(condition, seconds=40):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {seconds} s: {condition.__code__}")
        time.sleep(0.01)
    return value


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    until(lambda: not is_running(pid))


class Cast:
    """A script: each member's replies in order, then a last word from the lead and none from the others.

    A reply may be a function of the request.
    """

    def __init__(self):
        self.parts = defaultdict(deque)
        self.otherwise = lambda request: reply("Done." if request.member == "team-lead" else "")

    def __call__(self, request):
        part = self.parts[request.member].popleft() if self.parts[request.member] else self.otherwise
        return part(request) if callable(part) else part


class Box:
    scripts = Path(sys.executable).parent  # where the `tmuxteam` under test is

    def __init__(self):
        self._stack = ExitStack()
        self.folder = Path(tempfile.mkdtemp(prefix="tt-", dir="/tmp")).resolve()  # short, for the sockets' sake
        self.home, self.project, self.bin = (self.folder / name for name in ("home", "project", "bin"))
        for folder in (self.home, self.project, self.bin, self.folder / "run"):
            folder.mkdir()
        self.root = self.home / ".claude"
        (self.bin / "tmux").symlink_to(os.environ.get("TEST_TMUX") or shutil.which("tmux"))
        self.env = {
            "HOME": str(self.home),
            "TMUX_TMPDIR": str(self.folder / "run"),
            "PATH": f"{self.bin}:{self.scripts}:/usr/bin:/bin",
            "SHELL": "/bin/sh",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
        }
        self.cast = Cast()
        self.model = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        while left := self.processes():
            for process in left:
                with suppress(psutil.Error):
                    process.kill()
            time.sleep(0.01)
        self._stack.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def processes(self):
        """Whatever was started in this box and still runs."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.pid != os.getpid() and process.environ().get("HOME") == str(self.home):
                    found.append(process)
        return found

    def with_model(self, **options):
        self.model = self._stack.enter_context(ScriptedModel(self.cast, **options))
        self.env |= self.model.environment
        return self

    def with_claude(self):
        """Puts the private Claude Code on the PATH, past the dialogs that tmuxteam never answers for a user."""
        assert CLAUDE, "run `make interop`, which installs a private Claude Code"
        (self.bin / "claude").symlink_to(CLAUDE)
        self.env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_MAX_RETRIES": "0"}
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [self.env["ANTHROPIC_API_KEY"][-20:]]},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        self.write(self.home / ".claude.json", state)
        return self

    def script(self, **parts):
        for name, replies in parts.items():
            self.cast.parts["team-lead" if name == "lead" else name].extend(replies)

    def requests(self, member=None):
        return [request for request in self.model.requests if member in (None, request.member)]

    def request(self, member, number):
        """A member's nth request, counted from 0, once it has been made."""
        return until(lambda: self.requests(member)[number:])[0]

    def heard(self, member, text):
        """The request that first brought a member this text."""
        return until(lambda: [request for request in self.requests(member) if text in request.news])[0]

    def start(self, *arguments, env=None, program="tmuxteam", **options):
        options = {"cwd": self.project, "stdin": subprocess.DEVNULL, "text": True, "errors": "replace"} | options
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.Popen([program, *map(str, arguments)], env=self.env | (env or {}), **options)

    def run(self, *arguments, code=0, input=None, **options):
        process = self.start(*arguments, **options, **({} if input is None else {"stdin": subprocess.PIPE}))
        stdout, stderr = process.communicate(input, timeout=150)
        assert code in (None, process.returncode), f"exit {process.returncode} from {arguments}:\n{stdout}{stderr}"
        assert "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def error(self, *arguments, **options):
        return self.run(*arguments, code=1, **options).stderr

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def tmux(self, *arguments, **options):
        return self.run("-u", *arguments, program="tmux", **options).stdout.rstrip("\n")

    def git(self, *arguments, **options):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        return self.run(*identity, *arguments, program="git", **options).stdout.rstrip("\n")

    def repository(self, **files):
        for name, text in (files or {"README": "A project.\n"}).items():
            self.write(name, text)
        self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-qm", "First")

    def write(self, path, content, executable=False):
        path = self.project / path
        path.parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(content, indent=1) if isinstance(content, dict) else content
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        if executable:
            path.chmod(0o755)
        return path

    def settings(self, **values):
        self.write(self.root / "settings.json", values)

    def hook(self, event, command, matcher="", **options):
        self.settings(
            hooks={event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command, **options}]}]}
        )

    def spawn(self, *arguments, team="t", **options):
        return self.json("spawn", "--team", team, *arguments, **options)

    def programs(self, *names, command=SLEEP, extra=(), **options):
        """A team of programs, with no lead."""
        return self.spawn("--no-lead", "--command", command, *(f"-t{name}" for name in names), *extra, **options)

    def team(self, name="t"):
        return Team(name, self.root)

    def member(self, name, team="t"):
        return self.team(team).roster().get(name)

    def reaches(self, name, state, team="t"):
        return until(lambda: (member := self.team(team).roster().find(name)) and member.state == state and member)

    def asked(self, count=1):
        return until(lambda: len(found := self.team().requests.read().open) >= count and found)

    def screen(self, pane, *server):
        return self.tmux(*server, "capture-pane", "-p", "-J", "-S", "-", "-t", pane)

    def shows(self, name, text):
        pane = self.member(name).tmux_pane_id
        return until(lambda: text in " ".join((screen := self.screen(pane)).split()) and screen)

    def type(self, name, text, *keys):
        pane = self.member(name).tmux_pane_id
        self.tmux("send-keys", "-t", pane, "-l", text)
        self.tmux("send-keys", "-t", pane, *(keys or ["Enter"]))

    def terminal(self, *command, size=(120, 40), env=()):
        """Runs a command on a terminal: a pane of a second tmux server, which it knows nothing of."""
        line = f"env -u TMUX -u TMUX_PANE {' '.join(env)} {shlex.join(command)}; echo exit=$?; {SLEEP}"
        # It is sized apart because tmux 3.2a ignores the size of a detached session.
        self.tmux(
            *("-L", "terminal", "new-session", "-d", SLEEP, ";", "set", "status", "off", ";"),
            *("resize-window", "-x", size[0], "-y", size[1], ";", "respawn-pane", "-k", line),
        )
        return Terminal(self)


class Terminal:
    def __init__(self, box):
        self.box = box

    def screen(self, *options):
        return self.box.tmux("-L", "terminal", "capture-pane", "-p", *options)

    def shows(self, text):
        return until(lambda: text in (screen := self.screen("-J")) and screen)

    def press(self, *keys):
        self.box.tmux("-L", "terminal", "send-keys", *keys)
