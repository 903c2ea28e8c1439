"""An isolated task starts with its dependencies' code, and is merged without it."""

import pytest

from flybridge.board.tasks import task_edits
from flybridge.board.tasks.drafts import TaskDraft
from flybridge.changes.commit import commit_plan
from flybridge.changes.undo import undo_plan
from flybridge.model.errors import ConflictError, SentBackError
from flybridge.review import reopen_task
from flybridge.review.merge import merges
from tests.support.crews import changed_lines, replace
from tests.support.projects import commit_all, git, write
from tests.support.work import diff_of, finish, start, trust_settings, worktree_of

PRICES = "apple = 1\npear = 2\n"


@pytest.fixture
def prices(project, client):
    """Completed in the main checkout, and not committed."""
    task = start(client, "ann")
    write(project, "prices.py", PRICES)
    finish(client, task)
    return task


def add(client, name, **fields):
    return client.person.commit(lambda tx: task_edits.create(tx, TaskDraft(name=name, **fields))).id


def claim_after(client, needed):
    task = add(client, "Raise the prices", dependencies=[needed])
    return task, client.execute_task(task_id=task, agent="bob", isolate=True)["guidance"]


def raised(client, needed):
    task, _ = claim_after(client, needed)
    replace(worktree_of(client, task) / "prices.py", "pear = 2", "pear = 3")
    finish(client, task)
    return task


def commit(client, task):
    commit_plan.commit(client.person, client.board.task(task), "Prices")


def test_it_gets_their_lines_and_nobody_elses(project, client, prices):
    write(project, "draft.py", "the person's\n")
    before = git(project, "status", "--porcelain"), git(project, "rev-parse", "HEAD")
    task, guidance = claim_after(client, prices)
    assert (worktree_of(client, task) / "prices.py").read_text(encoding="utf-8") == PRICES
    assert not (worktree_of(client, task) / "draft.py").exists()
    assert f"The code of #{prices} is here, although it is not committed yet." in guidance
    assert diff_of(client, task).changes.files == ()
    assert (git(project, "status", "--porcelain"), git(project, "rev-parse", "HEAD")) == before


def test_it_gets_what_they_built_on_in_turn(project, client, prices):
    second = add(client, "Plums", dependencies=[prices])
    client.execute_task(task_id=second, agent="ann")
    write(project, "prices.py", PRICES + "plum = 4\n")
    finish(client, second)
    task, _ = claim_after(client, second)
    assert (worktree_of(client, task) / "prices.py").read_text(encoding="utf-8") == PRICES + "plum = 4\n"


def test_it_is_merged_after_them_and_history_has_each_once(project, client, prices):
    task = raised(client, prices)
    with pytest.raises(ConflictError, match=f"prices.py is not committed. Run `flybridge commit {prices}`"):
        merges.merge(client.person, task)
    commit(client, prices)
    merges.merge(client.person, task)
    assert (project / "prices.py").read_text(encoding="utf-8") == "apple = 1\npear = 3\n"
    assert git(project, "log", "-2", "--format=%s").splitlines() == [f"Raise the prices (task #{task})", "Prices"]
    assert "not committed yet" not in git(project, "log", "--all")
    assert git(project, "status", "--porcelain") == ""


def in_another_file(client, needed):
    task, _ = claim_after(client, needed)
    write(worktree_of(client, task), "till.py", "import prices\n")
    finish(client, task)
    return task


def test_work_in_other_files_is_merged_before_them_with_a_word(project, client, prices):
    report = merges.merge(client.person, in_another_file(client, prices)).report()
    assert report.endswith(f"It builds on code that is not committed yet. Run `flybridge commit {prices}`.")
    assert git(project, "status", "--porcelain") == "?? prices.py"


def test_a_check_that_fails_without_them_does_not_send_it_back(client, prices):
    task = in_another_file(client, prices)
    trust_settings(client, "[checks.tests]\nrun = 'test -e prices.py'\nrequired = true\n")
    with pytest.raises(ConflictError, match=f"check tests failed, perhaps because the code of #{prices}"):
        merges.merge(client.person, task)
    commit(client, prices)
    assert merges.merge(client.person, task).report() == f"Merged #{task}."


def test_a_conflict_with_later_commits_goes_back_to_its_owner(project, client, prices):
    task = raised(client, prices)
    replace(project / "prices.py", "pear = 2", "pear = 9")
    commit_all(project)
    with pytest.raises(SentBackError, match=r"prices\.py"):
        merges.merge(client.person, task)
    write(worktree_of(client, task), "prices.py", "apple = 1\npear = 10\n")
    finish(client, task)
    merges.merge(client.person, task)
    assert (project / "prices.py").read_text(encoding="utf-8") == "apple = 1\npear = 10\n"


def test_a_merge_that_is_refused_halfway_keeps_the_diff_its_own(project, client, prices):
    task = raised(client, prices)
    write(project, "other.py", "the person's\n")
    commit_all(project)
    write(project, "staged.py", "staged\n")
    git(project, "add", "staged.py")
    git(project, "config", "merge.ff", "false")
    with pytest.raises(ConflictError, match=r"staged\.py"):
        merges.merge(client.person, task)
    reopen_task.reopen(client.person, task)
    assert changed_lines(diff_of(client, task).patch) == ["-pear = 2", "+pear = 3"]


def test_it_is_not_merged_once_they_are_undone(client, prices):
    task = raised(client, prices)
    undo_plan.carry_out(client.person, undo_plan.plan_undo(client.store, client.board.task(prices), "take"))
    with pytest.raises(ConflictError, match=f"builds on #{prices}, which is now failed"):
        merges.merge(client.person, task)


def test_one_that_changed_nothing_brings_nothing_in(project, client, prices):
    task, _ = claim_after(client, prices)
    finish(client, task)
    assert merges.merge(client.person, task).was_empty
    assert git(project, "status", "--porcelain") == "?? prices.py"


def test_committed_code_needs_no_word_even_if_it_was_changed_since(project, client, prices):
    commit_all(project)
    replace(project / "prices.py", "pear = 2", "pear = 9")
    commit_all(project)
    task, guidance = claim_after(client, prices)
    assert "code of" not in guidance
    assert client.board.task(task).foundation is None


def test_the_claim_says_when_their_code_was_stashed(project, client, prices):
    git(project, "stash", "--include-untracked", "--quiet")
    _, guidance = claim_after(client, prices)
    assert f"The code of #{prices} in prices.py is missing here, as in the main checkout." in guidance


def test_the_claim_says_when_their_lines_rest_on_other_uncommitted_work(project, client):
    write(project, "prices.py", PRICES)
    needed = start(client, "ann")
    replace(project / "prices.py", "pear = 2", "pear = 3")
    finish(client, needed)
    _, guidance = claim_after(client, needed)
    assert f"The code of #{needed} may be missing here. The lines of #{needed} in prices.py lie beside" in guidance


def test_a_subtask_is_told_what_its_parents_worktree_may_lack(client, prices):
    parent = start(client, "bob", isolate=True)
    part = add(client, "Part", parent_task_id=parent, dependencies=[prices])
    assert f"The code of #{prices} may be missing here" in client.execute_task(task_id=part, agent="bob")["guidance"]
