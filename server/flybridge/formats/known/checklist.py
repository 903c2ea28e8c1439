"""A plan in Markdown: checkboxes as in Kiro's or Spec Kit's `tasks.md`, or numbered steps. `checklists/` reads it."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from flybridge.formats.format import Format, Reader
from flybridge.formats.imports.batch import Batch
from flybridge.formats.source import Source

_JSON_OBJECT = re.compile(rb'\W{0,20}\{\s*"')
_PLAN = re.compile("plan|todo|tasks|roadmap", re.IGNORECASE)
_STEP = re.compile(
    rb"^[ \t]*(?:(?:[-*+]|[0-9]+[.)])[ \t]+\[[ xX]\]|[#* ]*(?:1[.)] |(?:step|task|phase) 1\b))",
    re.MULTILINE | re.IGNORECASE,
)


def recognises(source: Source) -> bool:
    """True if the file has a checkbox or a first step, or is named as Markdown. A JSON object never counts.

    The name is enough so that the reader, and not the search for a format, explains why a file holds no tasks.
    """
    if source.is_folder or _JSON_OBJECT.match(source.content):
        return False
    return source.path.suffix.lower() in (".md", ".markdown") or bool(
        _STEP.search(source.content.removeprefix(BOM_UTF8))
    )


def plans_in(root: Path) -> Iterator[Path]:
    """Yield the Markdown files in the root and in `docs/` that are named like a plan and have a checkbox or a step.

    Their content is checked because these names are not specific to any tool.
    """
    for path in sorted([*root.glob("*.md"), *root.glob("docs/*.md")]):
        with suppress(OSError):
            if _PLAN.search(path.stem) and path.is_file() and _STEP.search(path.read_bytes().removeprefix(BOM_UTF8)):
                yield path


def read(source: Source) -> Batch:
    # Imported here because markdown-it would slow down every export and every other import.
    from flybridge.formats.checklists.plan_reader import read_plan

    return read_plan(source, FORMAT.name, FORMAT.title)


FORMAT = Format(
    "checklist",
    "a Markdown plan",
    Reader(recognises, read, places=(".kiro/specs/*/tasks.md", "specs/*/tasks.md", "tasks.md")),
)
