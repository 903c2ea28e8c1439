"""Turning the dashboard's screen into a picture, and several into a recording."""

import html
import io
import re
import subprocess
from pathlib import Path

from PIL import Image
from rich.cells import cell_len

CELL = 12.2  # the width of a terminal cell in Textual's SVG
TEXT = re.compile(r'<text class="([^"]+)" x="([\d.]+)" y="([\d.]+)" textLength[^>]*>([^<]*)</text>')


def on_the_grid(run):
    """rsvg-convert ignores textLength, so each character is placed by itself."""
    style, x, y, text = run.groups()
    text = html.unescape(text)
    return "".join(
        f'<text class="{style}" x="{float(x) + CELL * cell_len(text[:place]):.1f}" y="{y}">{html.escape(sign)}</text>'
        for place, sign in enumerate(text)
        if sign.strip()
    )


def drawn(app, title, *options):
    svg = TEXT.sub(on_the_grid, app.export_screenshot(title=title))
    return subprocess.run(["rsvg-convert", *options], input=svg.encode(), stdout=subprocess.PIPE, check=True).stdout


async def shoot(pilot, name, *keys, title="flybridge demo"):
    await pilot.press(*keys)
    await pilot.pause(1)
    Path(__file__).with_name(f"{name}.png").write_bytes(drawn(pilot.app, title))


class Recording:
    """Each frame names the keys that led to it in the window's title."""

    def __init__(self, pilot):
        self._pilot = pilot
        self._frames = []
        self._seconds = []

    async def frame(self, seconds, *keys, caption=""):
        await self._pilot.press(*keys)
        await self._pilot.pause(1)
        title = " · ".join(filter(None, ["flybridge demo", caption]))
        self._frames.append(drawn(self._pilot.app, title, "--width", "1300", "--background-color", "#121212"))
        self._seconds.append(seconds)

    def save(self, name):
        first, *rest = (Image.open(io.BytesIO(frame)).convert("RGB").quantize(128) for frame in self._frames)
        file = Path(__file__).with_name(f"{name}.gif")
        first.save(file, save_all=True, append_images=rest, duration=[1000 * one for one in self._seconds], loop=0)
        assert file.stat().st_size < 2_000_000
