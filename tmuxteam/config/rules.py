"""The text of a permission rule: `Tool` or `Tool(spec)`."""

import re
from pathlib import Path
from typing import NamedTuple

from tmuxteam.base.errors import TeamError

READERS = ("Read", "Glob", "Grep")
EDITORS = ("Edit", "Write")
# Claude Code still matches a renamed tool by the name that it used to have, in rules and in hooks.
FORMER_NAMES = {"Task": "Agent", "MultiEdit": "Edit"}


class Rule(NamedTuple):
    tool: str
    spec: str | None

    @classmethod
    def parse(cls, text: str) -> "Rule":
        """The spec keeps its backslashes, because it may be handed on to Claude Code."""
        found = re.fullmatch(r"\s*([\w*.:-]+)\s*(?:\((.*)\))?\s*", text, re.DOTALL)
        if not found:
            raise TeamError(f"{text!r} is not a permission rule. Write Tool or Tool(spec), such as Bash(npm test *).")
        spec = (found[2] or "").replace("\xa0", " ").strip()
        if spec in ("", "*"):
            return cls(found[1], None)
        return cls(found[1], spec)

    def __str__(self) -> str:
        if self.spec is None:
            return self.tool
        return f"{self.tool}({self.spec})"


def anchored(text: str, folder: Path) -> str:
    """A checked rule, with a path that starts at its source's folder made absolute."""
    rule = Rule.parse(text)
    if rule.tool in READERS + EDITORS and rule.spec and re.match("/[^/]", rule.spec):
        rule = Rule(rule.tool, "/" + re.sub(r"([*?\[\\])", r"\\\1", str(folder).rstrip("/")) + rule.spec)
    return str(rule)
