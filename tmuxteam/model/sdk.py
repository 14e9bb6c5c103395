"""Make one streamed call with the Anthropic SDK. Only the supervisor imports this."""

import json
import logging
import os
import re
from collections.abc import Callable
from typing import Any

import anthropic

from tmuxteam.model.catalog import Provider, is_on, provider
from tmuxteam.model.frames import Block

OVERLOAD_TYPES = ("overloaded_error", "rate_limit_error")
RETRIED_TYPES = (*OVERLOAD_TYPES, "api_error", "timeout_error")
TOO_LONG = re.compile("too long|context (size|length|limit|window)|exceed_context", re.IGNORECASE)
DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}

log = logging.getLogger(__name__)


class CallFailed(Exception):
    def __init__(
        self, reason: str, retry: bool = False, overloaded: bool = False, after: float = 0, too_long: bool = False
    ) -> None:
        super().__init__(reason)
        self.retry = retry
        self.overloaded = overloaded  # the provider is short of capacity, so the whole team should wait
        self.after = after  # the seconds that the provider asks us to wait
        self.too_long = too_long


class Draft:
    """A reply as it streams in. The SDK's own accumulator parses a tool's input again at every delta."""

    def __init__(self) -> None:
        self.usage: dict[str, Any] = {}
        self.stop_reason = ""
        self._blocks: dict[int, Block] = {}
        self._pieces: dict[tuple[int, str], list[str]] = {}

    def add(self, event: dict[str, Any]) -> str:
        """Take in an event, and return any text that it adds."""
        match event["type"]:
            case "message_start":
                self.usage |= event["message"].get("usage") or {}
            case "message_delta":
                self.usage |= {name: value for name, value in (event.get("usage") or {}).items() if value is not None}
                self.stop_reason = event["delta"].get("stop_reason") or ""
            case "content_block_start":
                block = event["content_block"]
                self._blocks[event["index"]] = block
                return str(block.get("text", ""))
            case "content_block_delta":
                delta = event["delta"]
                field = DELTA_FIELDS.get(delta["type"])
                if field:
                    self._pieces.setdefault((event["index"], field), []).append(delta[field])
                elif "citation" in delta:
                    block = self._blocks[event["index"]]
                    block["citations"] = [*(block.get("citations") or []), delta["citation"]]
                return str(delta.get("text", ""))
        return ""

    def content(self) -> list[Block]:
        for (index, field), pieces in self._pieces.items():
            block = self._blocks[index]
            whole = "".join(pieces)
            if field != "partial_json":
                block[field] = (block.get(field) or "") + whole
            elif whole:
                try:
                    block["input"] = json.loads(whole)
                except ValueError:
                    if self.stop_reason == "tool_use":
                        raise
                    log.warning("A reply stopped for %s inside a tool's input, which is dropped.", self.stop_reason)
        # The API refuses to take back an empty text block, though it may send one.
        return [block for block in self._blocks.values() if block["type"] != "text" or block["text"].strip()]


def _new_client(name: Provider) -> Any:
    options: dict[str, Any] = {"max_retries": 0}  # the broker retries, where members can see it
    gateway_token = os.environ.get("ANTHROPIC_AUTH_TOKEN") or "none"
    if name == "aws":
        if is_on(os.environ, "CLAUDE_CODE_SKIP_BEDROCK_AUTH"):
            options["api_key"] = gateway_token
        return anthropic.AsyncAnthropicBedrock(**options)
    if name == "google":
        if is_on(os.environ, "CLAUDE_CODE_SKIP_VERTEX_AUTH"):
            options["access_token"] = gateway_token
        return anthropic.AsyncAnthropicVertex(**options)
    return anthropic.AsyncAnthropic(**options)


class Sdk:
    def __init__(self) -> None:
        self.provider = provider(os.environ)
        try:
            self.client = _new_client(self.provider)
        except (anthropic.AnthropicError, ValueError) as error:
            raise CallFailed(f"The SDK could not be set up: {error}") from None

    async def stream(self, body: bytes, draft: Draft, on_text: Callable[[str], None]) -> list[Block]:
        request: dict[str, Any] = {"content": body}  # it passes unparsed, however long its history
        if self.provider != "anthropic":
            request = {"body": json.loads(body)}  # the cloud clients rewrite it
        try:
            # The SDK's generic `post` yields plain events. Building a typed model of each costs more than the rest.
            events = await self.client.post(
                "/v1/messages", cast_to=object, stream=True, stream_cls=anthropic.AsyncStream[object], **request
            )
            async with events:
                async for event in events:
                    text = draft.add(event)
                    if text:
                        on_text(text)
            if not draft.stop_reason:
                raise CallFailed("the reply was cut off", retry=True)
            return draft.content()
        except anthropic.APIStatusError as error:
            raise _failure(error) from None
        except anthropic.APIConnectionError as error:
            reason = f"no answer from {self.client.base_url.host}: {error.__cause__ or error}"
            raise CallFailed(reason, retry=True) from None
        except (json.JSONDecodeError, KeyError) as error:
            log.warning("A reply was malformed: %s: %s", type(error).__name__, error)
            raise CallFailed("the reply was malformed", retry=True) from None

    async def context_window(self, model: str) -> int:
        """The size that the Models API gives, or 0. Bedrock, Vertex and many gateways lack that API."""
        try:
            details = await self.client.models.retrieve(model, timeout=5)
            return int(details.max_input_tokens or 0)
        except (anthropic.AnthropicError, AttributeError, ValueError) as error:
            log.warning("The context window of %s is unknown: %s", model, error)
            return 0


def _failure(error: anthropic.APIStatusError) -> CallFailed:
    status = error.status_code
    reason = f"{error.type or 'error'}: {error.api_message or error.message}"
    if status != 200:  # an error inside the stream has the status 200
        reason = f"{status} {reason}"
    after = error.response.headers.get("retry-after", "")
    return CallFailed(
        reason,
        retry=status in (408, 409, 429) or status >= 500 or error.type in RETRIED_TYPES,
        overloaded=status in (429, 503, 529) or error.type in OVERLOAD_TYPES,
        after=float(after) if re.fullmatch(r"\d+(\.\d+)?", after) else 0,
        too_long=status == 413 or (status == 400 and bool(TOO_LONG.search(reason))),
    )
