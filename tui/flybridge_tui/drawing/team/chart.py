"""A tree drawn from the top down, each parent centred above its children."""

from collections.abc import Sequence
from typing import NamedTuple

from flybridge_tui.drawing.line import Line, centre, width_of

_WIDEST = 26  # cells of a node
# By whether the line goes on to the left, to the right, up and down.
_JOINTS = {
    (False, False, True, True): "│",
    (False, True, False, True): "╭",
    (True, False, False, True): "╮",
    (True, True, False, False): "─",
    (True, True, False, True): "┬",
    (True, True, True, False): "┴",
    (True, True, True, True): "┼",
}


class Chart(NamedTuple):
    depths: Sequence[int]
    middles: list[int]  # the column at the centre of each node
    children: list[list[int]]
    cells: int  # the width of a node

    def node_at(self, x: int, depth: int) -> int | None:
        near = (node for node, middle in enumerate(self.middles) if abs(middle - x) <= self.cells // 2)
        return next((node for node in near if self.depths[node] == depth), None)

    def draw(self, labels: Sequence[Sequence[Line]]) -> list[Line]:
        """Each node has as many lines as the others. One line of branches stands between two levels."""
        lines: list[Line] = []
        for depth in range(max(self.depths) + 1):
            level = [node for node, own in enumerate(self.depths) if own == depth]
            for number in range(len(labels[0])):
                boxes = [(self.middles[n] - self.cells // 2, centre(labels[n][number], self.cells)) for n in level]
                lines.append(_placed(boxes))
            lines.append(_placed([self._branches(node) for node in level if self.children[node]]))
        return lines[:-1]

    def _branches(self, node: int) -> tuple[int, Line]:
        stems = [self.middles[child] for child in self.children[node]]
        columns = range(stems[0], stems[-1] + 1)
        joints = (_JOINTS[x > stems[0], x < stems[-1], x == self.middles[node], x in stems] for x in columns)
        return stems[0], [("".join(joints), "faint")]


def plan(depths: Sequence[int], width: int, narrowest: int) -> Chart | None:
    """From the depths of nodes that are listed each before its children. None if the tree is too wide."""
    children: list[list[int]] = [[] for _ in depths]
    path: list[int] = []
    for node, depth in enumerate(depths):
        path[depth:] = [node]
        if depth:
            children[path[-2]].append(node)
    leaves = [node for node, own in enumerate(children) if not own]
    pitch = min(_WIDEST, width // len(leaves))
    if pitch <= narrowest:
        return None
    middles = [0] * len(depths)
    for place, leaf in enumerate(leaves):
        middles[leaf] = (width - pitch * len(leaves)) // 2 + place * pitch + pitch // 2
    for node in reversed(range(len(depths))):
        if own := children[node]:
            middles[node] = (middles[own[0]] + middles[own[-1]]) // 2
    return Chart(depths, middles, children, pitch - 1)


def _placed(parts: Sequence[tuple[int, Line]]) -> Line:
    line: Line = []
    for start, part in parts:
        line += [(" " * (start - width_of(line)), ""), *part]
    return line
