"""A team whose members all run on one runtime, and act through one interface."""

import asyncio
import threading
from collections import defaultdict
from typing import NamedTuple

from mcp import Client, StdioServerParameters

from tests.box import until
from tmuxteam.base.traits import RUNTIMES
from tmuxteam.demo.server import call, reply

# It ignores SIGTERM, so only SIGKILL ends it.
PROGRAM = "sh -c 'trap \"\" TERM; while :; do sleep 1; done'"
HANG = "Think for ever."


class Result(NamedTuple):
    text: str
    failed: bool


def as_command(tool, arguments):
    """The command line that does what a tool call does. An argument that it has no word for becomes a flag."""
    given = dict(arguments)
    if tool == "SendMessage" and given["message"] == {"type": "shutdown_request"}:
        return ["stop", given["to"]]
    if tool == "SendMessage":
        words = ["send", given.pop("to"), given.pop("message")]
    elif tool == "TaskCreate":
        words = ["task", "add", given.pop("subject")]
    elif tool == "TaskUpdate":
        verb = {"in_progress": "claim", "completed": "done", "pending": "release", None: "edit"}[
            given.pop("status", None)
        ]
        words = ["task", verb, given.pop("taskId")]
    else:
        words = ["add", f"{given.pop('name')}:{given.pop('subagent_type', '')}", given.pop("prompt")]
    return words + [f"--{name.replace('mode', 'permission-mode')}={value}" for name, value in given.items()]


class Crew:
    def __init__(self, box, runtime, interface):
        self.box = box
        self.runtime = runtime
        self.traits = RUNTIMES[runtime]
        self.interface = interface
        self.hang_ends = threading.Event()
        self._cues = {}  # by the words that ask for it, a call that a model is to make
        self._printed = defaultdict(list)  # the mail that each program has read
        box.cast.otherwise = self._play

    @property
    def flags(self):
        """What makes a member run on this runtime."""
        return ["--runtime", self.runtime] if self.traits.is_agent else ["--command", PROGRAM]

    def start(self, *teammates, options=()):
        """A lead and teammates, with no goal."""
        self.box.spawn(*self.flags, "-t", "team-lead", *(f"-t{name}" for name in teammates), *options)
        self.settle()

    def settle(self):
        """Wait until no agent has anything left to do."""
        team = self.box.team()

        def is_settled():
            before = team.roster().members
            agents = [member for member in before if member.traits.is_agent and not member.state.gone]
            resting = all(member.state == "idle" and not team.mailbox(member.name).has_unread() for member in agents)
            return resting and team.roster().members == before

        until(is_settled)

    def _play(self, request):
        offered = [tool["name"] for tool in request.body.get("tools", [])]
        if offered and HANG in request.news:
            self.hang_ends.wait()
        for cue in list(self._cues):
            if offered and cue in request.news:
                block = self._cues.pop(cue)
                name = next((name for name in offered if name.rpartition("__")[2] == block["name"]), block["name"])
                return reply(block | {"name": name})
        return reply("ok")

    def model_calls(self, name=None):
        """Some programs make side requests, as for a title, which have no tools."""
        return [request for request in self.box.requests(name) if request.body.get("tools")]

    def cue(self, name, tool, /, **arguments):
        """Have a member's model make a call. Returns a function that gives its result, once there is one."""
        block = call(tool, **arguments)
        words = f"Make call {block['id']}."
        self._cues[words] = block
        self.box.run("send", name, words)

        def result():
            for request in self.model_calls(name):
                for each in request.fresh:
                    if each.get("tool_use_id") == block["id"]:
                        return Result(str(each["content"]), bool(each.get("is_error")))
            return None

        return result

    def act(self, who, tool, /, **arguments):
        """Do something as a member, through the interface under test."""
        if self.interface == "tool":
            return until(self.cue(who, tool, **arguments))
        if self.interface == "mcp":
            return asyncio.run(self._over_mcp(who, tool, arguments))
        done = self.box.run(*as_command(tool, arguments), "--as", who, code=None)
        return Result(done.stdout + done.stderr, done.returncode != 0)

    async def _over_mcp(self, who, tool, arguments):
        box = self.box
        server = StdioServerParameters(command="tmuxteam", args=["mcp", "--as", who], env=box.env, cwd=box.project)
        async with Client(server) as client:
            result = await client.call_tool(tool, arguments)
        return Result(result.content[0].text, result.is_error)

    def does(self, who, tool, /, **arguments):
        result = self.act(who, tool, **arguments)
        assert not result.failed, result.text
        return result.text

    def is_refused(self, who, tool, /, **arguments):
        result = self.act(who, tool, **arguments)
        assert result.failed, result.text
        return result.text

    def heard(self, name, text=""):
        """All that has reached a member, once it includes the text. A program's mail is given in the same envelopes."""

        def so_far():
            if self.traits.is_agent:
                return "".join(request.history for request in self.model_calls(name)[-1:])
            self._printed[name] += self.box.json("inbox", "--as", name)
            return "\n".join(
                f'<message from="{each["from"]}">\n{each["text"]}\n</message>' for each in self._printed[name]
            )

        return until(lambda: text in (everything := so_far()) and [everything])[0]
