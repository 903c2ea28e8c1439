"""A widget that is nothing but lines, and repaints only those that changed."""

from functools import partial

from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from flybridge_tui.dashboard.drawing.line import Line, fit
from flybridge_tui.dashboard.drawing.palette import palette_of


class Canvas(Widget):
    ALLOW_SELECT = False

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.lines: list[Line] = []
        self._drawn_at = (0, 0)

    def draw(self, width: int, height: int) -> list[Line]:
        return []

    def redraw(self) -> None:
        if not self.size.area or not self.display:
            self._drawn_at = (0, 0)
            return
        before = self.lines
        self._draw_now()
        changed = (y for y, line in enumerate(self.lines) if y >= len(before) or line != before[y])
        if regions := [Region(0, y, self._drawn_at[0], 1) for y in changed]:
            self.refresh(*regions)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Render the lines, looking up the size and style only once: Textual takes longer for that than for a line."""
        if self._drawn_at != self.size:
            self._draw_now()
        self._strip = partial(palette_of(self.app.current_theme).strip, base=self.rich_style)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        line = self.lines[y] if y < len(self.lines) else []
        return self._strip(fit(line, self._drawn_at[0]))

    def _draw_now(self) -> None:
        width, height = self._drawn_at = self.size
        lines = self.draw(width, height)[:height]
        self.lines = lines + [[]] * (height - len(lines))
