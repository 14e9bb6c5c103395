"""One streamed call on the Anthropic SDK. Only the supervisor imports this."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anthropic

from tmuxteam.model.catalog import is_on, provider
from tmuxteam.model.frames import Block

RETRIED_TYPES = ("overloaded_error", "rate_limit_error", "api_error", "timeout_error")
TOO_LONG = re.compile("too long|context (size|length|limit|window)|exceed_context", re.IGNORECASE)
DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class CallFailed(Exception):
    def __init__(
        self, reason: str, retry: bool = False, overloaded: bool = False, after: float = 0, too_long: bool = False
    ) -> None:
        super().__init__(reason)
        self.retry = retry
        self.overloaded = overloaded  # the provider is short of capacity, so the whole team should wait
        self.after = after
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
                self._blocks[event["index"]] = block = event["content_block"]
                return str(block.get("text", ""))
            case "content_block_delta":
                delta = event["delta"]
                if field := DELTA_FIELDS.get(delta["type"]):
                    self._pieces.setdefault((event["index"], field), []).append(delta[field])
                elif "citation" in delta:
                    block = self._blocks[event["index"]]
                    block["citations"] = [*(block.get("citations") or []), delta["citation"]]
                return str(delta.get("text", ""))
        return ""

    def content(self) -> list[Block]:
        for (index, field), pieces in self._pieces.items():
            block, whole = self._blocks[index], "".join(pieces)
            if field != "partial_json":
                block[field] = (block.get(field) or "") + whole
            elif whole:
                try:
                    block["input"] = json.loads(whole)
                except ValueError:
                    if self.stop_reason == "tool_use":
                        raise
        # The API refuses to take back an empty text block, though it may send one.
        return [block for block in self._blocks.values() if block["type"] != "text" or block["text"].strip()]


class Sdk:
    def __init__(self) -> None:
        self.provider = provider(os.environ)
        options: dict[str, Any] = {"max_retries": 0}  # the broker retries, where members can see it
        self.client: Any
        try:
            if self.provider == "aws":
                skip = {"api_key": os.environ.get("ANTHROPIC_AUTH_TOKEN") or "none"}
                options |= skip if is_on(os.environ, "CLAUDE_CODE_SKIP_BEDROCK_AUTH") else {}
                self.client = anthropic.AsyncAnthropicBedrock(**options)
            elif self.provider == "google":
                skip = {"access_token": os.environ.get("ANTHROPIC_AUTH_TOKEN") or "none"}
                options |= skip if is_on(os.environ, "CLAUDE_CODE_SKIP_VERTEX_AUTH") else {}
                self.client = anthropic.AsyncAnthropicVertex(**options)
            else:
                self.client = anthropic.AsyncAnthropic(**options)
        except (anthropic.AnthropicError, ValueError) as error:
            raise CallFailed(f"The SDK could not be set up: {error}") from None

    async def stream(self, body: bytes, draft: Draft, on_text: Callable[[str], None]) -> list[Block]:
        try:
            # The SDK's generic `post` yields plain events. Building a typed model of each costs more than the rest.
            events = await self.client.post(
                "/v1/messages",
                # The cloud clients rewrite a request. Any other passes as it is, however long its history.
                **({"content": body} if self.provider == "anthropic" else {"body": json.loads(body)}),
                cast_to=object,
                stream=True,
                stream_cls=anthropic.AsyncStream[object],
            )
            async with events:
                async for event in events:
                    if text := draft.add(event):
                        on_text(text)
            if not draft.stop_reason:
                raise CallFailed("the reply was cut off", retry=True)
            return draft.content()
        except anthropic.APIStatusError as error:
            raise _failure(error) from None
        except anthropic.APIConnectionError as error:
            raise CallFailed(f"no answer from {self.client.base_url.host}: {error.__cause__ or error}", True) from None
        except (json.JSONDecodeError, KeyError):
            raise CallFailed("the reply was malformed", retry=True) from None

    async def context_window(self, model: str) -> int:
        """What the Models API says. Bedrock, Vertex and many gateways lack it."""
        with suppress(anthropic.AnthropicError, AttributeError, ValueError):
            return int((await self.client.models.retrieve(model, timeout=5)).max_input_tokens or 0)
        return 0


def _failure(error: anthropic.APIStatusError) -> CallFailed:
    status = error.status_code  # 200 for an error inside the stream
    reason = f"{'' if status == 200 else f'{status} '}{error.type or 'error'}: {error.api_message or error.message}"
    after = error.response.headers.get("retry-after", "")
    return CallFailed(
        reason,
        retry=status in (408, 409, 429) or status >= 500 or error.type in RETRIED_TYPES,
        overloaded=status in (429, 503, 529) or error.type in RETRIED_TYPES[:2],
        after=float(after) if re.fullmatch(r"\d+(\.\d+)?", after) else 0,
        too_long=status == 413 or (status == 400 and bool(TOO_LONG.search(reason))),
    )
