"""A commit's default message describes the change, and repeats no conversation."""

import pytest

from flybridge.changes.commit.commit_message import message_for
from flybridge.model.task import Task

FILES = {"src/cache.py": "Update", "tests/test_cache.py": "Add"}


def turn(prompt, words=""):
    return Task(id=1001, subject=prompt, summary=words, observed=True)


@pytest.mark.parametrize(
    ("prompt", "words", "subject"),
    [
        ("can you please add a TTL to the cache? The boss is furious", "", "Add a TTL to the cache"),
        ("yes do it", "Done! I've added a TTL to the cache. Want me to commit?", "Add a TTL to the cache"),
        (
            "Update the parser's docs to explain how it treats negative numbers and empty strings",
            "",
            "Update the parser's docs",
        ),
        ("fix that", "Fixed both issues:", "Update cache.py and test_cache.py"),
        ("implement option 2", "Build passes.", "Update cache.py and test_cache.py"),
        ("add [masked] to the settings", "", "Update cache.py and test_cache.py"),
        ("update my notes in ~/private/notes.md", "", "Update cache.py and test_cache.py"),
    ],
)
def test_the_subject_of_a_turn(prompt, words, subject):
    assert message_for([turn(prompt, words)], FILES) == subject


def test_the_body_of_a_turn_has_only_what_was_changed():
    words = """Great, all done!

## Changes
- **Added** a `ttl` argument to `Cache`, which drops each entry once that many seconds have passed since it was stored.
- Removed the old timer.
- Updated your notes.

```python
Added in a code block
```
Let me know if you want more."""
    assert message_for([turn("Add a TTL", words)], FILES).splitlines() == [
        "Add a TTL",
        "",
        "- Added a ttl argument to Cache, which drops each entry once that many",
        "  seconds have passed since it was stored.",
        "- Removed the old timer.",
    ]


def test_a_declared_task_gives_its_subject_and_its_summary():
    task = Task(
        id=1,
        subject="Token table",
        summary="I did as you asked! One row for each token. Let me know.",
        result="success",
    )
    assert message_for([task], FILES) == "Token table\n\nOne row for each token."


def test_several_tasks_are_listed_under_their_files():
    files = {f"module_number_{number}.py": "Add" for number in range(9)}
    assert message_for([turn("Add a cache"), turn("continue"), turn("Add a queue")], files).splitlines() == [
        "Add module_number_0.py, module_number_1.py and 7 more",
        "",
        "- Add a cache",
        "- Add a queue",
    ]
