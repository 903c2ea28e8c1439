"""The two themes, and the colours that a theme gives to the roles in a line."""

from functools import cache

from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.strip import Strip
from textual.theme import Theme

from flybridge.model.wording import inert
from flybridge_tui.dashboard.drawing.line import Line

THEMES = (
    Theme(
        name="dark",
        primary="#6cb2eb",
        secondary="#b69cf0",
        accent="#5fc7c0",
        success="#8cc98a",
        warning="#e8bd6d",
        error="#ee8080",
        foreground="#d5dae2",
        background="#14171c",
        surface="#1b1f26",
        panel="#232832",
    ),
    Theme(
        name="light",
        primary="#1767b3",
        secondary="#7448c2",
        accent="#0b7d78",
        success="#2a7a36",
        warning="#9a6200",
        error="#c22f2f",
        foreground="#22272e",
        background="#fbfbf9",
        surface="#f2f3f1",
        panel="#e6e8e8",
        dark=False,
    ),
)


class Palette:
    def __init__(self, theme: Theme) -> None:
        colours = theme.to_color_system().generate()
        paper, ink, accent, violet, teal, good, warn, bad = (
            Color.parse(colours[name])
            for name in ("background", "foreground", "primary", "secondary", "accent", "success", "warning", "error")
        )
        inks = {"accent": accent, "violet": violet, "teal": teal, "good": good, "warn": warn, "bad": bad}
        inks |= {"muted": paper.blend(ink, 0.68), "faint": paper.blend(ink, 0.45)}
        papers = {
            "cursor": paper.blend(accent, 0.24),
            "linked": paper.blend(ink, 0.09),
            "added": paper.blend(good, 0.12),
            "added-word": paper.blend(good, 0.32),
            "removed": paper.blend(bad, 0.12),
            "removed-word": paper.blend(bad, 0.32),
        }
        self._roles = {name: Style(color=colour.rich_color) for name, colour in inks.items()}
        self._roles |= {name: Style(bgcolor=colour.rich_color) for name, colour in papers.items()}
        self._roles |= {name: Style.parse(name) for name in ("bold", "italic", "reverse", "strike")}
        self._style = cache(self._combine)

    def strip(self, line: Line, base: Style) -> Strip:
        """Turn a line into a Textual strip. All lines reach the terminal this way, so control characters go here."""
        return Strip(Segment(_printable(text), self._style(base, role)) for text, role in line if text)

    def _combine(self, base: Style, roles: str) -> Style:
        return Style.chain(base, *(self._roles[role] for role in roles.split()))


def _printable(text: str) -> str:
    if text.isprintable():
        return text
    return inert(text).replace("\t", "").replace("\n", "")


_PALETTES: dict[str, Palette] = {}


def palette_of(theme: Theme) -> Palette:
    if theme.name not in _PALETTES:
        _PALETTES[theme.name] = Palette(theme)
    return _PALETTES[theme.name]
