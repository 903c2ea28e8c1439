"""Turning a review's comments into one message for each agent that is to read some, and telling of dropped lines."""

from collections.abc import Sequence
from typing import NamedTuple

from flybridge.board.caller import transactional
from flybridge.board.notices import post, reader_for
from flybridge.model.agent import FLYBRIDGE, Agent
from flybridge.model.comment import Anchor, Comment
from flybridge.model.limits import MESSAGE_CHARACTERS
from flybridge.model.wording import counted
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction

LONGEST_COMMENT = 5_000  # with its quoted lines, it still fits one message
_MOST_DROPS = 4  # places that a notice quotes


class Letter(NamedTuple):
    reader: Agent
    comments: list[Comment]
    text: str


def letters_for(board: Board, comments: Sequence[Comment]) -> list[Letter]:
    """Return the messages that carry these comments: one for each reader, or more if one cannot hold them all."""
    letters: list[Letter] = []
    readers = {comment.id: reader_for(board, comment.author) for comment in comments}
    for comment in sorted(comments, key=lambda one: (readers[one.id].name, one.anchor.path, one.anchor.number)):
        reader = readers[comment.id]
        if letters and letters[-1].reader.name == reader.name:
            longer = _letter(board, reader, [*letters[-1].comments, comment])
            if len(longer.text) <= MESSAGE_CHARACTERS:
                letters[-1] = longer
                continue
        letters.append(_letter(board, reader, [comment]))
    return letters


def _letter(board: Board, reader: Agent, comments: list[Comment]) -> Letter:
    parts = [f"I have reviewed your changes. Please address {counted(len(comments), 'comment')}:"]
    for number, comment in enumerate(comments, 1):
        parts.append(f"{number}. {_quoted(board, reader, comment.author, comment.anchor)}\n{comment.text}")
    return Letter(reader, comments, "\n\n".join(parts))


def _quoted(board: Board, reader: Agent, author: str, anchor: Anchor) -> str:
    """Return the place of some lines and the lines themselves, with their author if that is not the reader."""
    heading = anchor.where
    if (name := board.present_name(author)) != reader.name:
        heading += f", by your sub-agent {name}, which has finished"
    return "\n".join([heading, *(f"> {line}" for line in anchor.quote)])


@transactional
def tell_of_drop(tx: Transaction, dropped: Sequence[tuple[str, Anchor]], reason: str) -> list[str]:
    """Tell the authors that the person has dropped these lines of theirs, and return who was told.

    This wakes nobody. An idle agent reads it with its next prompt, which is often the review.
    """
    by_reader: dict[str, list[str]] = {}
    for author, anchor in dropped:
        reader = reader_for(tx, author)
        by_reader.setdefault(reader.name, []).append(_quoted(tx, reader, author, anchor))
    for name, places in by_reader.items():
        parts = ["The project's owner dropped these changes from the working tree. Do not make them again."]
        if reason:
            parts.append(f"Their reason: {reason}")
        parts += places[:_MOST_DROPS]
        if more := places[_MOST_DROPS:]:
            parts.append(f"And in {counted(len(more), 'more place')}: see `git diff`.")
        post(tx, FLYBRIDGE, name, [name], "\n\n".join(parts), kind="notice", waits=True)
    return list(by_reader)
