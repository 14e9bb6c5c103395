"""Read a file that a person wrote, and name the line of any mistake in it."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tmuxteam.base.errors import TeamError, nearest
from tmuxteam.base.files import read_text
from tmuxteam.config.rules import anchored

T = TypeVar("T")


class Source:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = read_text(path)

    def error(self, problem: str, *landmarks: str) -> TeamError:
        """An error at the line of the last landmark.

        Parsers keep no positions, so each landmark is searched for in the text, after the one before it.
        """
        position = -1
        for landmark in landmarks:
            found = re.compile(rf"(?<![\w-]){re.escape(landmark)}(?![\w-])").search(self.text, position + 1)
            if found:
                position = found.start()
        line = self.text.count("\n", 0, max(position, 0)) + 1
        return TeamError(f"{self.path}:{line}: {problem}")

    def convert(self, data: object, kind: type[T], *landmarks: str) -> T:
        try:
            return msgspec.convert(data, kind)
        except msgspec.ValidationError as error:
            keys = re.findall(r"\.(\w+)", str(error).partition("`$")[2])  # the message ends in "at `$.a.b`"
            raise self.error(str(error), *landmarks, *keys) from None

    def json(self) -> dict[str, Any]:
        try:
            data = json.loads(self.text.rstrip() or "{}", object_pairs_hook=self._without_duplicates)
        except json.JSONDecodeError as error:
            raise TeamError(f"{self.path}:{error.lineno}: not valid JSON: {error.msg}.") from None
        return self.convert(data, dict)

    def _without_duplicates(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key.strip() in found:
                raise self.error(f"{key!r} is given twice, so one would be lost.", key, key)
            found[key.strip()] = value
        return found


def choose(source: Source, key: str, value: str, valid: Iterable[str]) -> str:
    """The value, if it is one of the valid ones."""
    if value.strip() not in list(valid):
        raise source.error(f"{key} is one of {', '.join(valid)}, not {value!r}.{nearest(value, valid)}", key, value)
    return value.strip()


def read_rules(source: Source, rules: list[str], anchor: Path) -> list[str]:
    checked = []
    for rule in rules:
        try:
            checked.append(anchored(rule, anchor))
        except TeamError as error:
            raise source.error(str(error), rule) from None
    return checked
