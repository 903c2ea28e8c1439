"""`flybridge.toml` as people save it."""

import pytest

from flybridge.model.errors import InvalidError
from flybridge.store.settings import read_settings, write_budget

CLEAN = 'review = "agent"  # café\n\n[budgets]\ndepth = 1\n'


@pytest.mark.parametrize("content", [CLEAN.encode("utf-8-sig"), CLEAN.replace("\n", "\r\n").encode()])
def test_a_file_from_windows_reads_and_keeps_its_comments_when_edited(project, content):
    (project / "flybridge.toml").write_bytes(content)
    write_budget(project, "agents", 30)
    settings = read_settings(project)
    assert (settings.review, settings.budgets.depth, settings.budgets.agents) == ("agent", 1, 30)
    assert "# café" in (project / "flybridge.toml").read_text(encoding="utf-8")


BROKEN = {
    "Save it as UTF-8": CLEAN.encode("utf-16"),
    "line 1": "review = “agent”".encode(),
    "review: Input should be 'auto', 'agent' or 'human'": b'review = "Agent."',
    "budgets: unknown key 'dept'. Did you mean 'depth'": b"[budgets]\ndept = 1",
    "checks.tests.run: is required": b"[checks.tests]\nrequired = true",
    "on: 'task.complete' is not an event type. Did you mean 'task.completed'": b'[on]\n"task.complete" = "true"',
    'on: put the event type in quotes, as in "task.failed"': b'[on]\ntask.failed = "true"',
    "not valid TOML": b"a = " + b"[" * 9999,
    "is not valid TOML": b"stale_minutes = " + b"9" * 5000,
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_refused_by_cause_and_never_replaced(project, cause):
    (project / "flybridge.toml").write_bytes(BROKEN[cause])
    with pytest.raises(InvalidError, match=cause):
        write_budget(project, "depth", 5)
    assert (project / "flybridge.toml").read_bytes() == BROKEN[cause]


def test_the_last_good_settings_serve_while_the_file_is_broken(project, store):
    (project / "flybridge.toml").write_bytes(CLEAN.encode())
    good = store.settings()
    (project / "flybridge.toml").write_bytes(b"[budg")
    assert store.settings() == good
    assert good.review == "agent"


def test_a_slip_in_the_file_does_not_turn_the_keeping_of_words_on(project, store):
    (project / "flybridge.toml").write_bytes(b'observe = "activity"\nstale_minuts = 5\n')
    assert store.settings().observe == "activity"
