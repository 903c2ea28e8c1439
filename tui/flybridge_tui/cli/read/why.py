"""`flybridge why`: who wrote a line, in which step, and what they were asked."""

import re
from datetime import datetime
from pathlib import Path

import click

from flybridge.steps import why
from flybridge.steps.why import Answer, Candidate
from flybridge.store.store import Store
from flybridge_tui.cli.base import json_option, say, say_json, section, with_store


@click.command("why")
@click.argument("place", metavar="PATH:LINE")
@json_option
@with_store
def why_command(store: Store, place: str, as_json: bool) -> None:
    """Say who wrote a line, in which step, and what they were asked."""
    if not (parts := re.fullmatch(r"(.+?):([0-9]{1,15})(?::[0-9]*)?", place, re.DOTALL)):
        raise click.UsageError("Give a file and a line's number, as in cart.py:12.", click.get_current_context())
    file = Path(parts[1])
    if not Path.cwd().is_relative_to(store.folder.top) and not file.exists():  # with --board, from another folder
        file = store.folder.root / file
    answer = why.of_line(store, *why.place_of(store, file), int(parts[2]))
    if as_json:
        say_json(_document(answer))
    else:
        _print(answer)


def _document(answer: Answer) -> dict[str, object]:
    def facts(candidate: Candidate) -> dict[str, object]:
        asked = candidate.asked or None
        return {"agent": candidate.name or None, "task": candidate.task, "asked": asked, "step": candidate.step}

    return facts(answer.writer or Candidate("", is_agent=False)) | {
        "time": answer.time,
        "grade": answer.grade,
        "reason": answer.why or None,
        "candidates": [facts(candidate) for candidate in answer.candidates if answer.grade == "uncertain"],
    }


def _print(answer: Answer) -> None:
    if answer.time is None:
        say(f"Flybridge does not know who wrote this line. {answer.why}")
        return
    say(f"Written by {answer.by}, on {datetime.fromtimestamp(answer.time):%Y-%m-%d at %H:%M:%S}.")
    if answer.grade != "sure":
        say(f"That is {answer.grade}: {answer.why}.")
    prompts = dict.fromkeys((one.name, one.asked) for one in answer.candidates if one.asked)
    for name, asked in prompts:
        section("Asked" if answer.writer else f"{name} was asked", asked)
