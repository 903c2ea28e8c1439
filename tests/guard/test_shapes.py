"""The benchmark's shapes in a tree that holds the agent's own lines and a sibling's, against what git really loses."""

from tests.bench.discards.__main__ import cases

LEFT_TO_RESTORE = ["git diff | git apply -R", "git show HEAD:src/prices.py > src/prices.py"]


def test_it_asks_exactly_when_git_would_lose_the_siblings_work(tmp_path):
    outcomes = list(cases(tmp_path, ["mixed"]))
    assert [case.command for case in outcomes if case.was_stopped and not case.is_loss] == []
    assert [case.command for case in outcomes if case.is_loss and not case.was_stopped] == LEFT_TO_RESTORE
    assert sum(case.is_loss for case in outcomes) > 70
