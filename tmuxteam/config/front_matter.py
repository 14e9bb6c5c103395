"""Read Markdown with front matter as people write it, which is often not valid YAML."""

import re
import textwrap
from pathlib import Path
from typing import Any

from tmuxteam.base.errors import TeamError
from tmuxteam.base.files import read_text

KEY = re.compile(r"(?P<indent>\s*)[\"']?(?P<key>[A-Za-z][\w-]*)[\"']?\s*:(?P<value>.*)")
# Descriptions often hold sample dialogues, whose lines start with these words and a colon.
DIALOGUE = {"user", "assistant", "context", "example", "examples", "commentary", "http", "https"}
# If one of these keys were read as part of the entry before it, the role would be allowed more than it says.
LIMITS = {"tools", "disallowedtools", "permissionmode"}


def read_front_matter(path: Path) -> tuple[dict[str, Any], str] | None:
    """The fields, by lower-case name without dashes, and the body. None if the file has no front matter."""
    text = read_text(path).lstrip()
    if not text.startswith("---"):
        return None
    found = re.match(r"---\s*?\n(.*?)^[ \t]*---[^\S\n]*$(.*)", text, re.DOTALL | re.MULTILINE)
    if not found:
        raise TeamError(f"{path}: the front matter has no closing '---' line.")
    entries = _entries(path, textwrap.dedent(found[1].replace("\xa0", " ")).split("\n"))
    return {key: _value(path, key, lines) for key, lines in entries.items()}, found[2].strip()


def _entries(path: Path, lines: list[str]) -> dict[str, list[str]]:
    """The lines of each key's value."""
    entries: dict[str, list[str]] = {}
    current = ""
    for line in lines:
        found = KEY.match(line)
        key = ""
        if found:
            key = re.sub("[-_]", "", found["key"]).lower()
        in_block = bool(current) and entries[current][0][:1] in ("", "|", ">")
        in_prose = current == "description" and not in_block
        if found and not (found["indent"] and in_block) and not (in_prose and key in DIALOGUE):
            if key in entries:
                raise TeamError(f"{path}: {found['key']!r} is given twice.")
            current = key
            entries[key] = [found["value"].strip()]
        elif not line.strip() or (line.startswith("#") and not in_prose):
            continue
        elif not current or (line.split()[0].lower() in LIMITS and not line[0].isspace()):
            raise TeamError(f"{path}: expected 'key: value', not {line.strip()[:60]!r}.")
        elif current == "description" and key in LIMITS:
            raise TeamError(f"{path}: {key!r} is indented, which makes it part of the description.")
        else:
            entries[current].append(line.rstrip())
    return entries


def _value(path: Path, key: str, lines: list[str]) -> Any:
    plain = " ".join(line.strip() for line in lines).strip()
    if lines[0] and lines[0][0] not in "\"'[|>#":
        if key == "description":  # a "#" there is text, not a comment
            return plain
        return re.sub(r"\s#.*", "", plain).strip()
    import yaml  # it is slow to load, and most values are plain

    try:
        return yaml.load("key: " + "\n".join(lines).expandtabs(2), yaml.BaseLoader)["key"]
    except yaml.YAMLError:
        if key in LIMITS:
            raise TeamError(f"{path}: the value of {key!r} cannot be read.") from None
        return plain
