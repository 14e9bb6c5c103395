"""A whole runtime in one file: an agent that has only the team's tools. The contract suite adds it to the table."""

import os

from tmuxteam.base import wire
from tmuxteam.base.files import load, save
from tmuxteam.base.startup import PYTHON
from tmuxteam.base.terms import State
from tmuxteam.model.client import ModelClient
from tmuxteam.model.frames import Paused
from tmuxteam.runtimes.interface import Handle, ProcessSpec, Runtime
from tmuxteam.store import wakeups
from tmuxteam.store.team import Team
from tmuxteam.team.actor import Actor
from tmuxteam.team.envelopes import notice, render_mail
from tmuxteam.team.turns import TurnTracker
from tmuxteam.tools.base import ToolCall, Workspace
from tmuxteam.tools.gate import Gate, permissions_of
from tmuxteam.tools.registry import Toolbox, team_tools


class ToyHandle(Handle):
    def __init__(self, member, services):
        super().__init__(member)
        self.model = services.model
        self.model.expect(member.name)

    def serve(self, question, connection):
        connection.send(wire.Answer(yes=False))
        self.model.serve(question.name, connection.socket.dup())


class ToyRuntime(Runtime):
    def command(self, team, run, member, env):
        return ProcessSpec([*PYTHON, __name__], env)

    def attach(self, member, services, env):
        return ToyHandle(member, services)


RUNTIME = ToyRuntime()


class Toy:
    def __init__(self, team, name):
        actor = Actor(team, name)
        self.turns = TurnTracker(actor)
        self.gate = Gate(Toolbox(team_tools(name)), Workspace(actor, permissions_of(actor)))
        self.client = ModelClient(team.run().address, name)
        self.file = team.file_of(name, "toy.json")
        self.history = load(self.file, list) or []

    def run(self):
        turns = self.turns
        with turns.team.listen(turns.name, wakeups.BOARD) as listener:
            while True:
                news = turns.next_input(between_turns=True)
                if not news:
                    turns.set_state(State.IDLE)
                    listener.wait()
                    continue
                turns.accept(news, starts_turn=True)
                turns.set_state(State.WORKING)
                text = "\n".join([*map(render_mail, news.mail), news.claim])
                self.add("user", [{"type": "text", "text": text}])
                turns.mailbox.mark_read(news.cursor)
                self.take_turn()

    def take_turn(self):
        while True:
            request = {"model": "toy", "max_tokens": 100, "stream": True, "messages": self.history}
            request |= {"system": f"Your name is {self.turns.name}.", "tools": self.gate.toolbox.definitions()}
            self.client.request(request)
            content = self.client.reply(self.progress).content
            self.add("assistant", content)
            results = [self.answer(block) for block in content if block["type"] == "tool_use"]
            if results:
                self.add("user", results)
                continue
            feedback = self.turns.finish([block["text"] for block in content], os.urandom(8).hex())
            if not feedback:
                return
            self.add("user", [{"type": "text", "text": notice(feedback)}])

    def progress(self, frame):
        if isinstance(frame, Paused):
            self.turns.set_state(State.WAITING if frame.reason else State.WORKING, frame.reason)

    def answer(self, block):
        result = self.gate.call(ToolCall(block["id"], block["name"], block["input"]))
        return {"type": "tool_result", "tool_use_id": block["id"], "content": result.text, "is_error": result.failed}

    def add(self, role, content):
        self.history.append({"role": role, "content": content})
        save(self.file, self.history)


if __name__ == "__main__":
    Toy(Team(os.environ["TMUXTEAM_TEAM"]), os.environ["TMUXTEAM_AGENT"]).run()
