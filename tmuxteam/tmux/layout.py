"""How many readable panes fit in a window, and where each goes."""

import math
from typing import NamedTuple

NARROWEST = 39
LEAD_WIDTH = 72
LOWEST = 7  # this includes the pane's border
BEST_SHAPE = 4  # text reads best in panes about four times as wide as they are high


class Box(NamedTuple):
    width: int
    height: int
    x: int = 0
    y: int = 0

    def __str__(self) -> str:
        return f"{self.width}x{self.height},{self.x},{self.y}"

    def split(self, sizes: list[int], across: bool) -> list["Box"]:
        """Boxes of these sizes, side by side or stacked, with one cell for a border between them."""
        starts = [sum(sizes[:index]) + index for index in range(len(sizes))]
        if across:
            return [self._replace(width=size, x=self.x + start) for size, start in zip(sizes, starts, strict=True)]
        return [self._replace(height=size, y=self.y + start) for size, start in zip(sizes, starts, strict=True)]


def _shares(total: int, parts: int) -> list[int]:
    """Divide a number as evenly as possible, with the larger shares first."""
    share, extra = divmod(total, parts)
    return [share + 1] * extra + [share] * (parts - extra)


def _lead_width(window: Box) -> int:
    return max(window.width * 2 // 5, min(window.width // 2, LEAD_WIDTH))


def _largest_grid(width: int, height: int) -> tuple[int, int]:
    """How many columns and rows of readable panes fit."""
    return (width + 1) // (NARROWEST + 1), max((height + 1) // LOWEST, 1)


def capacity(window: Box, with_lead: bool) -> int:
    if with_lead:
        columns, rows = _largest_grid(window.width - _lead_width(window) - 1, window.height)
        return columns * rows + 1
    columns, rows = _largest_grid(window.width, window.height)
    return max(columns, 1) * rows


def arrange(window: Box, panes: int, with_lead: bool) -> str:
    """A layout for `select-layout`: the lead on the left, and the rest in columns. tmux fills it in pane order."""
    widths = []
    panes_in_column = []
    room = window.width
    if with_lead and panes > 1:
        widths.append(_lead_width(window))
        panes_in_column.append(1)
        room -= _lead_width(window) + 1
        panes -= 1
    columns = _best_columns(room, window.height, panes)
    widths += _shares(room - columns + 1, columns)
    panes_in_column += _shares(panes, columns)
    cells = []
    for column, rows in zip(window.split(widths, across=True), panes_in_column, strict=True):
        stacked = column.split(_shares(column.height - rows + 1, rows), across=False)
        cells.append(_group(column, [f"{box},0" for box in stacked], "[]"))
    layout = _group(window, cells, "{}")
    return f"{_checksum(layout):04x},{layout}"


def _best_columns(width: int, height: int, panes: int) -> int:
    def distance_from_best_shape(columns: int) -> float:
        rows = math.ceil(panes / columns)
        return abs(width / columns / (height / rows) - BEST_SHAPE)

    most_columns, most_rows = _largest_grid(width, height)
    fewest = math.ceil(panes / most_rows)
    most = max(min(most_columns, panes), fewest)
    return min(range(fewest, most + 1), key=distance_from_best_shape)


def _group(box: Box, cells: list[str], brackets: str) -> str:
    if len(cells) == 1:
        return cells[0]
    return f"{box}{brackets[0]}{','.join(cells)}{brackets[1]}"


def _checksum(layout: str) -> int:
    """tmux takes a layout only with this sum in front."""
    checksum = 0
    for character in layout:
        checksum = ((checksum >> 1) + ((checksum & 1) << 15) + ord(character)) & 0xFFFF
    return checksum
