"""Run us and the peers on the same work, and print the ratios. Name parts to run only those."""

import statistics
import sys
from contextlib import suppress
from functools import partial

from scripts.bench import agents, alone, commands, worktrees
from scripts.bench.measure import median_of, progress, table
from tests.box import Box

CLAUDE = "Claude Code"


def in_turns(runs, measure, peer="claude"):
    def theirs():
        for _ in range(3):  # now and then Claude Code does not start all five, and then there is nothing to time
            with suppress(TimeoutError):
                return measure(peer)
            progress(f"{peer} did not finish, so that run is repeated")
        return measure(peer)

    return median_of(runs, partial(measure, "ours"), theirs)


def compared(work, peer, pair, unit, most):
    scale = {"ms": 1000, "KB": 0.001}.get(unit, 1)
    figures = [
        f"{value * scale:,.{0 if value * scale >= 100 else 1 if value * scale >= 5 else 2}f} {unit}" for value in pair
    ]
    ratio = pair[0] / pair[1]
    return [work, peer, *figures, f"{ratio:.3f}", f"{most}", "met" if ratio <= most else "missed"]


def limited(work, seconds, most):
    return [
        work,
        "",
        f"{seconds * 1000:.0f} ms",
        "",
        "",
        f"{most * 1000:.0f} ms",
        "met" if seconds <= most else "missed",
    ]


def message():
    yield compared(
        "A teammate's message to an idle teammate's request", CLAUDE, in_turns(1, agents.message), "ms", 0.025
    )


def add():
    yield compared(
        "A running lead adds 5, until each has made a request", CLAUDE, in_turns(7, agents.add_five), "ms", 0.25
    )


def cold():
    yield compared(
        "Cold launch, until 5 teammates have each made a request", CLAUDE, in_turns(7, agents.cold_launch), "ms", 1.0
    )


def idle():
    memory, processor = zip(agents.idle("ours"), agents.idle("claude"), strict=True)
    yield compared("PSS of an idle lead and 5", CLAUDE, memory, "MB", 0.6)
    yield compared("CPU of an idle lead and 5", CLAUDE, processor, "%", 0.1)


def tokens():
    yield compared("Sent to the model over a 5-teammate job", CLAUDE, in_turns(3, agents.job_bytes), "KB", 0.25)


def cli():
    for name, pair in commands.against_clawteam().items():
        yield compared(name, "ClawTeam", pair, "ms", 0.5)


def programs():
    yield compared("Start 16 programs", "tmuxp", in_turns(9, commands.start_sixteen, "tmuxp"), "ms", 0.75)


def prompt():
    yield limited("Launch, until the lead's prompt shows", *median_of(9, alone.first_prompt), 0.35)


def death():
    yield limited("A killed member shows as dead, slowest of 10", alone.death(), 0.2)


def orphans():
    for name, seconds in zip(("ls", "cleanup --dry-run"), alone.hundred_dead_teams(), strict=True):
        yield limited(f"`{name}` with 100 dead teams", seconds, 0.3)


def wakes():
    [seconds] = alone.claude_wakes(Box.scripts)
    first = statistics.median(seconds[:20])
    last = statistics.median(seconds[-20:])
    slow = sum(each > 0.1 for each in seconds)
    yield limited("Mail to a `claude` member's request, messages 1 to 20", first, 0.1)
    yield limited(f"The same, messages 181 to 200 ({slow} of the 200 took over 100 ms)", last, 0.1)


def checkouts():
    yield compared("Make 5 worktrees of 20,000 files", "git", worktrees.make_five(), "ms", 0.7)
    yield compared("`status` with those worktrees", "itself, on 20 files", worktrees.status(), "ms", 1.1)


PARTS = [message, add, cold, idle, tokens, cli, programs, checkouts, prompt, death, orphans, wakes]

if __name__ == "__main__":
    rows = []
    for part in PARTS:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            progress(part.__name__)
            rows += part()
    table(["Work", "Peer", "tmuxteam", "Peer's", "Ratio", "Target", ""], rows)
