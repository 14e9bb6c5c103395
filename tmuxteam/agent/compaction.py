"""Replacing a long history with a summary, and with the team's facts as they stand on disk."""

import os
from collections.abc import Callable
from contextlib import suppress

from tmuxteam.agent import prompts
from tmuxteam.agent.transcript import Transcript, Turn, text_block, text_of, texts_of
from tmuxteam.base.text import clip
from tmuxteam.model.client import TooLong
from tmuxteam.model.frames import Block, Reply
from tmuxteam.store.team import Team
from tmuxteam.team.envelopes import notice, save_long_text, wrap
from tmuxteam.team.listings import list_members, list_tasks

# Every call pays for the whole history, so a larger window is not filled unless the user asks.
WORKING_WINDOW = 200_000
FULL = 0.8
BYTES_PER_TOKEN = 3  # on the safe side for prose, and about right for code and for other scripts


def usable_tokens(window: int) -> int:
    wanted = os.environ.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "")
    limit = int(wanted) if wanted.isdecimal() else WORKING_WINDOW
    return int(min(window, limit) * FULL)


def free_tokens(transcript: Transcript, window: int) -> int:
    """About how many more fit before the history is due for compaction."""
    unsent = 0
    if transcript.messages and transcript.messages[-1]["role"] == "user":
        texts = (str(block.get("content") or block.get("text")) for block in transcript.messages[-1]["content"])
        unsent = sum(len(text.encode(errors="replace")) for text in texts)
    return usable_tokens(window) - transcript.context_tokens - unsent // BYTES_PER_TOKEN


def condense(
    team: Team, name: str, transcript: Transcript, ask: Callable[[list[Turn]], Reply], overflows: int
) -> list[str]:
    """The texts that a fresh history opens with. They shrink with each time in a row that the API refused."""
    room = 200_000 // 4**overflows
    parts = []
    unanswered = texts_of(transcript.messages[0]["content"])
    if len(transcript.messages) > 1:
        unanswered = transcript.unanswered
        summary = _summarise(_answered(transcript), ask, fits=not overflows)
        parts.append("# What you were first asked")
        parts += [clip(text, room // 10 // len(transcript.brief) + 1000) for text in transcript.brief]
        parts.append(wrap(name, clip(summary, room // 2), "your own notes on the conversation so far"))
    facts = f"The team now:\n{list_members(team)}\nTasks:\n{list_tasks(team, finished_too=False)}"
    parts.append(notice(clip(facts, max(room // 5, 2000))))
    if overflows and sum(map(len, unanswered)) > room:
        unanswered = _set_aside(team, name, f"unanswered-{transcript.length}", unanswered, room)
    if unanswered:
        parts += ["# Not yet answered", *unanswered]
    return parts


def _answered(transcript: Transcript) -> list[Turn]:
    """The history without the texts that await an answer. Those go into the fresh history, and nowhere else."""
    *earlier, last = transcript.messages
    content = [block for block in last["content"] if block.get("text") not in transcript.unanswered]
    return [*earlier, {"role": last["role"], "content": content}]


def _set_aside(team: Team, name: str, label: str, texts: list[str], room: int) -> list[str]:
    """Mail that the API will not take goes whole into a file. Each piece that stays keeps both ends of its envelope."""
    path = save_long_text(team, name, label, "\n\n".join(texts))
    kept = texts[-max(room // 1000, 1) :]
    pointer = notice(f"What you have not answered is too long for one request. All of it is in {path}: read it there.")
    return [*(clip(text, max(room // len(kept), 1000)) for text in kept), pointer]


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
