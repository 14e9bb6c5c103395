"""Replacing a long history with a summary, and with the team's facts as they stand on disk."""

import os
from collections.abc import Callable
from contextlib import suppress

from tmuxteam.agent import prompts
from tmuxteam.agent.transcript import Transcript, Turn, text_block, text_of
from tmuxteam.base.text import clip
from tmuxteam.model.client import TooLong
from tmuxteam.model.frames import Block, Reply
from tmuxteam.store.team import Team
from tmuxteam.team.listings import list_members, list_tasks

# Every call pays for the whole history, so a larger window is not filled unless the user asks.
WORKING_WINDOW = 200_000
FULL = 0.8


def is_full(transcript: Transcript, window: int) -> bool:
    wanted = os.environ.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "")
    limit = min(window, int(wanted) if wanted.isdecimal() else WORKING_WINDOW)
    unsent = (
        sum(len(str(block.get("content") or block.get("text"))) for block in transcript.messages[-1]["content"]) // 4
    )
    return len(transcript.messages) > 1 and transcript.context_tokens + unsent > limit * FULL


def condense(team: Team, transcript: Transcript, ask: Callable[[list[Turn]], Reply], overflows: int) -> str:
    """The text that a fresh history opens with. It shrinks with each time in a row that the model refused."""
    room = 200_000 // 4**overflows
    *earlier, last = transcript.messages
    unanswered = "\n".join(block["text"] for block in last["content"] if block["type"] == "text")
    summary = _summarise(transcript.messages, ask, fits=not overflows) if earlier else ""
    parts = {
        "What you were first asked": clip(transcript.brief, room // 10) if earlier else "",
        "Your notes on the conversation so far": clip(summary, room // 2),
        "The team now": clip(
            f"{list_members(team)}\nTasks:\n{list_tasks(team, finished_too=False)}", max(room // 5, 2000)
        ),
        "Not yet answered": clip(unanswered, room),
    }
    return "\n\n".join(f"# {heading}\n{text}" for heading, text in parts.items() if text)


def _summarise(messages: list[Turn], ask: Callable[[list[Turn]], Reply], fits: bool) -> str:
    request = text_block(prompts.SUMMARISE)
    flat = "\n".join(f"{turn['role']}: {_flatten(block)}" for turn in messages for block in turn["content"])
    if fits:  # on the history as it stands, which the cache already holds
        with suppress(TooLong):
            reply = ask([*messages[:-1], {"role": "user", "content": [*messages[-1]["content"], request]}])
            return text_of(reply.content) or clip(flat, 8000)
    size = min(len(flat) // 2, 400_000)
    while size > 2000:
        with suppress(TooLong):
            reply = ask([{"role": "user", "content": [text_block(clip(flat, size)), request]}])
            return text_of(reply.content) or clip(flat, min(size, 8000))
        size //= 3
    return clip(flat, 2000)


def _flatten(block: Block) -> str:
    if block["type"] == "tool_use":
        return clip(f"{block['name']} {block['input']}", 1000)
    return clip(str(block.get("text") or block.get("content") or ""), 4000)
