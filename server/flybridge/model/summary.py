"""The summary that a task gets when its agent writes none."""

import re
from collections.abc import Sequence

from flybridge.model.task import Task
from flybridge.model.wording import one_line

LENGTH = 250
_MARKDOWN = (
    (r"(?s)```.*?(```|\Z)", " "),
    (r"!?\[([^\[\]]*)\]\([^()]*\)", r"\1"),
    (r"(?m)^[ \t]*(#+|>+|[-*+]|\d+\.)[ \t]+", ""),
    (r"(?<!\w)(\*{1,3}|_{1,3}|~~)(\S.*?)\1(?!\w)", r"\2"),
    (r"`", ""),
)


def without_markdown(text: str) -> str:
    for pattern, replacement in _MARKDOWN:
        text = re.sub(pattern, replacement, text)
    return text


def summarise(task: Task, milestones: Sequence[str]) -> str:
    done = one_line("; ".join(milestones[-3:]), 120)
    tail = f" Done: {done}" if done else ""
    description = without_markdown(task.description[:4000]).strip()
    head = task.subject
    if description:
        head += f": {description}"
    return one_line(head, LENGTH - len(tail)) + tail
