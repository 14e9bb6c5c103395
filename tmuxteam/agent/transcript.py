"""A member's conversation, written down step by step so that it can go on after any crash."""

from pathlib import Path
from typing import Literal, TypedDict

from msgspec import Struct

from tmuxteam.model.frames import Block
from tmuxteam.store.journal import Journal

BRIEF_PARTS = 3  # a brief, and perhaps a task and a message that came with it


class Entry(Struct, tag=str.lower):
    pass


class Begin(Entry):
    """A fresh history. The system prompt and tools are kept with it: signed thinking is refused if they change."""

    system: list[Block]
    tools: list[Block]
    content: list[Block]
    version: Literal[1] = 1


class Heard(Entry):
    content: list[Block]
    mail: int = 0  # how far the mailbox was read, so that a crash never delivers mail twice


class Replied(Entry):
    content: list[Block]
    stop_reason: str
    context_tokens: int


class Started(Entry):
    """A tool call is about to act."""

    call: str


class Ended(Entry):
    """The turn is over and reported."""

    failed: bool = False


class Turn(TypedDict):
    role: str
    content: list[Block]


def text_block(text: str) -> Block:
    return {"type": "text", "text": text}


def texts_of(content: list[Block]) -> list[str]:
    return [block["text"] for block in content if block["type"] == "text"]


def text_of(content: list[Block]) -> str:
    return "".join(texts_of(content)).strip()


def _unanswered(content: list[Block]) -> list[Block]:
    answered = {block.get("tool_use_id") for block in content}
    return [block for block in content if block["type"] == "server_tool_use" and block["id"] not in answered]


def without_loose_ends(content: list[Block]) -> list[Block]:
    """The API does not take back a reply that ends in thought, or holds a server tool that never ran."""
    content = [block for block in content if block not in _unanswered(content)]
    while content and content[-1]["type"] in ("thinking", "redacted_thinking"):
        content.pop()
    return content


class Transcript:
    def __init__(self, path: Path) -> None:
        self._journal: Journal[Entry] = Journal(path, Begin | Heard | Replied | Started | Ended)
        self.head: Begin | None = None
        self.messages: list[Turn] = []
        self.brief: list[str] = []  # the first things that it was told
        self.unanswered: list[str] = []  # what it has been told since its last reply
        self.mail_cursor = 0
        self.context_tokens = 0
        self.in_turn = False
        self.failed = False  # whether the last turn did
        self.stop_reason = ""  # of the last reply
        self.started = ""  # the last tool call that began to act
        self.last_words: list[str] = []
        self.length = 0
        for entry, _ in self._journal.read():
            self._apply(entry)

    def add(self, entry: Entry) -> None:
        # A tool must never run twice, even after a power cut.
        self._journal.append(entry, durable=isinstance(entry, Started))
        self._apply(entry)

    def sync(self) -> None:
        self._journal.sync()

    def _apply(self, entry: Entry) -> None:
        self.length += 1
        match entry:
            case Begin():
                self.head = entry
                self.messages = []
                self.context_tokens = 0
                self.stop_reason = ""
                self.unanswered = texts_of(entry.content)
                self._extend("user", entry.content)
            case Heard():
                self._hear(entry)
            case Replied():
                self._note_reply(entry)
            case Started():
                self.started = entry.call
            case Ended():
                self.in_turn = False
                self.last_words = []
                self.failed = entry.failed

    def _hear(self, entry: Heard) -> None:
        if text_of(entry.content) and self.server_calls():  # its turn was abandoned
            self._drop_server_calls()
        self._extend("user", entry.content)
        self.brief = self.brief or texts_of(entry.content)[:BRIEF_PARTS]
        self.unanswered += texts_of(entry.content)
        self.mail_cursor = entry.mail or self.mail_cursor
        self.in_turn = True
        if not self.open_calls():
            self.stop_reason = ""

    def _note_reply(self, entry: Replied) -> None:
        self._extend("assistant", entry.content)
        self.stop_reason = entry.stop_reason
        self.context_tokens = entry.context_tokens
        self.started = ""
        self.unanswered = []
        words = text_of(entry.content)
        if words and not self.open_calls() and words not in self.last_words:
            self.last_words.append(words)

    def _extend(self, role: str, content: list[Block]) -> None:
        if self.messages and self.messages[-1]["role"] == role:
            self.messages[-1]["content"] += content
        elif content:
            self.messages.append({"role": role, "content": list(content)})

    def _since_reply(self) -> list[Turn]:
        if self.messages and self.messages[-1]["role"] == "user":
            return self.messages[-2:]
        return self.messages[-1:]

    def open_calls(self) -> list[Block]:
        """The tool calls that have no result yet."""
        blocks = [block for message in self._since_reply() for block in message["content"]]
        answered = {block["tool_use_id"] for block in blocks if block["type"] == "tool_result"}
        return [block for block in blocks if block["type"] == "tool_use" and block["id"] not in answered]

    def server_calls(self) -> list[Block]:
        """Those that the provider will run at the next request, which may add nothing but tool results."""
        return [block for message in self._since_reply()[:1] for block in _unanswered(message["content"])]

    def _drop_server_calls(self) -> None:
        reply = self._since_reply()[0]
        reply["content"] = without_loose_ends(reply["content"])
        if not reply["content"]:
            self.messages.pop()
