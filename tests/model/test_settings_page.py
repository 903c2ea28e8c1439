"""docs/settings.md keeps up with the code."""

import re
import tomllib
from pathlib import Path

from flybridge.model.event_types import EVENT_TYPES
from flybridge.model.settings import Budgets, Check, Dashboard, Settings

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
SOURCES = [file.read_text(encoding="utf-8") for top in ("server", "tui") for file in (ROOT / top).rglob("*.py")]


def test_every_key_is_described():
    keys = [key for section in (Settings, Budgets, Check, Dashboard) for key in section.model_fields]
    assert [key for key in keys if f"| `{key}` |" not in PAGE and f"## `[{key}" not in PAGE] == []


def test_every_variable_of_ours_is_described():
    variables = {name for source in SOURCES for name in re.findall(r'"(FLYBRIDGE_[A-Z_]+)"', source)}
    assert "FLYBRIDGE_BOARD" in variables
    assert [name for name in variables if f"`{name}`" not in PAGE] == []


def test_the_examples_are_valid_settings():
    examples = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)
    assert examples
    assert all(Settings.model_validate(tomllib.loads(example)) != Settings() for example in examples)


def test_the_listed_event_types_are_those_that_can_be_emitted():
    rows = re.findall(
        r"^\| `(\w+)` \| (.*) \|$", PAGE.partition("| Noun | Verbs |")[2].partition("##")[0], re.MULTILINE
    )
    assert {f"{noun}.{verb}" for noun, verbs in rows for verb in re.findall(r"\w+", verbs)} == EVENT_TYPES
