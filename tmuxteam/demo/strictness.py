"""What the Messages API refuses, so that the scripted model refuses it too."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]
Turns = list[tuple[int, Json]]  # each message, after its index in the request
REMOVED = ("temperature", "top_p", "top_k")


def blocks(message: Json) -> list[Json]:
    content = message["content"]
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return list(content)


def signature(body: Json, upto: int | None = None) -> str:
    """A signature of all that precedes a thinking block. Where the cache marks sit makes no difference."""
    text = json.dumps([body.get("system"), body.get("tools"), body["messages"][:upto]], sort_keys=True)
    return hashlib.sha256(text.replace('"cache_control": {"type": "ephemeral"}, ', "").encode()).hexdigest()


def faults(body: Json) -> Iterator[str]:
    """Each reason for which the API would refuse a request."""
    for key in ("model", "max_tokens", "messages"):
        if not body.get(key):
            yield f"{key}: field required"
    for key in REMOVED:
        if key in body:
            yield f"{key}: extra inputs are not permitted"
    yield from _tool_faults(body.get("tools", []))
    turns = [(index, message) for index, message in enumerate(body.get("messages", [])) if message["role"] != "system"]
    yield from _block_faults(body, turns)
    yield from _turn_faults(body, turns)


def _block_faults(body: Json, turns: Turns) -> Iterator[str]:
    everything = list(body.get("tools", []))
    if isinstance(body.get("system"), list):
        everything += body["system"]
    for _, message in turns:
        everything += blocks(message)
    if sum("cache_control" in block for block in everything) > 4:
        yield "a maximum of 4 blocks with cache_control may be provided"
    if any(block.get("type") == "text" and not block["text"].strip() for block in everything):
        yield "text content blocks must contain non-whitespace text"


def _turn_faults(body: Json, turns: Turns) -> Iterator[str]:
    called: list[str] = []
    searching = False
    for index, message in turns:
        content = blocks(message)
        answered = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
        results_come_first = all(block["type"] == "tool_result" for block in content[: len(called)])
        if not content:
            yield f"messages.{index}: content must not be empty"
        elif sorted(answered) != sorted(called) or not results_come_first:
            yield f"messages.{index}: each tool_use needs one tool_result, at the start of the next message"
        elif content[-1]["type"] == "thinking":
            yield f"messages.{index}: the final block of an assistant message cannot be thinking"
        elif any(block["type"] == "thinking" and block.get("signature") != signature(body, index) for block in content):
            yield f"messages.{index}: invalid signature in thinking block"
        elif searching and message["role"] == "user" and len(content) > len(answered):
            yield f"messages.{index}: only tool results may follow a server tool call that has not run"
        searching = str(content).count("'server_tool_use'") > str(content).count("_tool_result'")
        called = [block["id"] for block in content if block["type"] == "tool_use"]
    if turns and turns[0][1]["role"] != "user":
        yield "the first message must be the user's"
    if turns and turns[-1][1]["role"] != "user" and "server_tool_use" not in str(turns[-1][1]):
        yield "the conversation must end with a user message"


def _tool_faults(tools: list[Json]) -> Iterator[str]:
    if len({tool["name"] for tool in tools}) < len(tools):
        yield "tools: names must be unique"
    for tool in tools:
        if not re.fullmatch("[A-Za-z0-9_-]{1,128}", tool["name"]):
            yield f"tools: {tool['name']!r} is not a valid name"
        if "type" not in tool and tool.get("input_schema", {}).get("type") != "object":
            yield f"tools: the input_schema of {tool['name']} must be an object"
