"""Play seeded random stories against real git. A story that fails is printed step by step."""

import argparse
import sys
import traceback
from collections import Counter

from scripts.stories.story import STEPS, Story
from tests.box import Box

OUTCOMES = ("succeeded", "refused", "killed")


def seeds(text):
    """Reads "7", "1-200" or "3,10-20"."""
    found = []
    for part in text.split(","):
        first, _, last = part.partition("-")
        found += range(int(first), int(last or first) + 1)
    return found


def print_counts(counts):
    print(f"{'':28}", *(f"{outcome:>9}" for outcome in OUTCOMES))
    for kind in sorted({kind for kind, _ in counts}):
        print(f"{kind:28}", *(f"{counts[kind, outcome]:9}" for outcome in OUTCOMES))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=seeds, default="1-200", help="such as 7, 1-200 or 3,10-20")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--verbose", action="store_true", help="print the stories that pass too")
    options = parser.parse_args()
    counts = Counter()
    failed = []
    for seed in options.seeds:
        with Box() as box:
            story = Story(box, seed)
            try:
                story.play(options.steps)
            except (AssertionError, TimeoutError):
                failed.append(seed)
                print(f"Seed {seed} failed.\n{traceback.format_exc()}", flush=True)
            else:
                print(f"Seed {seed} passed.", flush=True)
                if options.verbose:
                    print(*story.lines, sep="\n")
        counts += story.counts
    print_counts(counts)
    if failed:
        sys.exit(f"{len(failed)} of {len(options.seeds)} stories failed: {','.join(map(str, failed))}")


if __name__ == "__main__":
    main()
