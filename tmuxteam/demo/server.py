"""A Messages API on loopback whose replies come from a script. The demo, the tests and the benchmark share it."""

import itertools
import json
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from tmuxteam.demo.strictness import Json, blocks, faults, signature

KEY = "sk-ant-scripted-model-not-a-real-key"
_ids = itertools.count(1)


@dataclass
class ApiRequest:
    body: Json
    size: int
    path: str = ""
    at: float = field(default_factory=time.monotonic)

    @property
    def member(self) -> str:
        found = re.search(r"Your name is ([\w-]+)\.", json.dumps(self.body.get("system")))
        if found:
            return found[1]
        return ""

    @property
    def step(self) -> int:
        """How many replies this conversation has had."""
        return sum(message["role"] == "assistant" for message in self.body["messages"])

    @property
    def fresh(self) -> list[Json]:
        """The blocks that came after the last reply."""
        latest = itertools.takewhile(lambda message: message["role"] != "assistant", reversed(self.body["messages"]))
        return [block for message in reversed(list(latest)) for block in blocks(message)]

    @property
    def news(self) -> str:
        return _flatten(self.fresh)

    @property
    def history(self) -> str:
        return _flatten([block for message in self.body["messages"] for block in blocks(message)])


def _flatten(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(_flatten(block.get("text") or block.get("content") or "") for block in content)


@dataclass
class ScriptedReply:
    content: list[Json]
    stop_reason: str | None = None
    usage: Json = field(default_factory=dict)
    pace: float = 0  # seconds between words
    tamper: Callable[[Iterator[Json]], Iterator[Json]] | None = None  # breaks the stream as real ones break


@dataclass
class Refusal:
    status: int
    kind: str
    message: str
    headers: dict[str, str] = field(default_factory=dict)


Script = Callable[[ApiRequest], ScriptedReply | Refusal]


def call(tool: str, /, **arguments: Any) -> Json:
    return {"type": "tool_use", "id": f"toolu_{next(_ids):08}", "name": tool, "input": arguments}


def reply(*content: str | Json, **options: Any) -> ScriptedReply:
    return ScriptedReply([_as_block(each) for each in content], **options)


def _as_block(content: str | Json) -> Json:
    if isinstance(content, str):
        return {"type": "text", "text": content}
    return content


class ScriptedModel(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, script: Script, context_window: int = 1_000_000) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.context_window = context_window
        self.requests: list[ApiRequest] = []
        self.refused: list[str] = []  # requests that the real API would not have taken
        self.environment = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self.server_port}"}

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, request: ApiRequest, credentials: str) -> ScriptedReply | Refusal:
        if KEY not in credentials:
            return Refusal(401, "authentication_error", "invalid x-api-key")
        fault = next(faults(request.body), None)
        if fault:
            self.refused.append(fault)
            return Refusal(400, "invalid_request_error", fault)
        tokens = request.size // 4
        if tokens > self.context_window:
            return Refusal(400, "invalid_request_error", f"prompt is too long: {tokens} tokens > {self.context_window}")
        self.requests.append(request)
        return self.script(request)


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        self._send_json(200, {"id": self.path.rpartition("/")[2], "max_input_tokens": self.server.context_window})

    def do_POST(self) -> None:
        data = self.rfile.read(int(self.headers["content-length"]))
        if len(data) < int(self.headers["content-length"]):
            raise ConnectionResetError
        request = ApiRequest({}, len(data), self.path)
        request.body = json.loads(data)
        if "count_tokens" in self.path:
            return self._send_json(200, {"input_tokens": len(data) // 4})
        named = re.search(r"/models?/([^/:]+)", self.path)  # Bedrock and Vertex put the model in the path
        if named:
            request.body["model"] = named[1]
        answer = self.server.answer(request, f"{self.headers['x-api-key']} {self.headers['authorization']}")
        if isinstance(answer, Refusal):
            error = {"type": "error", "error": {"type": answer.kind, "message": answer.message}}
            return self._send_json(answer.status, error, answer.headers)
        return self._stream(request, answer)

    def _send_json(self, status: int, value: Json, headers: dict[str, str] | None = None) -> None:
        data = json.dumps(value).encode()
        self._send_head(
            status, {"content-type": "application/json", "content-length": str(len(data))} | (headers or {})
        )
        self.wfile.write(data)

    def _send_head(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _stream(self, request: ApiRequest, answer: ScriptedReply) -> None:
        self._send_head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        events = _events(request, answer)
        if answer.tamper:
            events = answer.tamper(events)
        frames: Iterable[str] = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        if not answer.pace and not answer.tamper:
            frames = ["".join(frames)]  # one write is faster
        for frame in frames:
            self.wfile.write(f"{len(frame):x}\r\n{frame}\r\n".encode())
            if answer.pace:
                time.sleep(answer.pace)
        self.wfile.write(b"0\r\n\r\n")


def _events(request: ApiRequest, answer: ScriptedReply) -> Iterator[Json]:
    usage = {"input_tokens": request.size // 4, "output_tokens": len(json.dumps(answer.content)) // 4} | answer.usage
    head = {"id": f"msg_{next(_ids):08}", "type": "message", "role": "assistant", "model": request.body["model"]}
    yield {"type": "message_start", "message": head | {"content": [], "stop_reason": None, "usage": usage}}
    for index, block in enumerate(answer.content):
        start, deltas = _in_pieces(request, block)
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = "end_turn"
    if answer.stop_reason:
        stop = answer.stop_reason
    elif any(block["type"] == "tool_use" for block in answer.content):
        stop = "tool_use"
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": usage["output_tokens"]}}
    yield {"type": "message_stop"}


def _in_pieces(request: ApiRequest, block: Json) -> tuple[Json, list[Json]]:
    """A block as the API streams it: how it starts, and the deltas that complete it."""
    if block["type"] == "text":
        words = re.findall(r"\s*\S+\s*", block["text"])
        return block | {"text": ""}, [{"type": "text_delta", "text": word} for word in words]
    if block["type"] == "thinking":
        return block, [{"type": "signature_delta", "signature": signature(request.body)}]
    if "input" in block:
        whole = json.dumps(block["input"])
        middle = len(whole) // 2
        halves = [whole[:middle], whole[middle:]]
        return block | {"input": {}}, [{"type": "input_json_delta", "partial_json": half} for half in halves]
    return block, []
