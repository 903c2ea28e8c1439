"""`flybridge why` names the step and the prompt behind a line, for as long as the board lasts, and never guesses."""

import json
import shutil
import time

import pytest

from flybridge.changes.diffs import version_sync
from flybridge.steps import origin_keeping, why
from tests.steps.conftest import Writer
from tests.support.crews import Member, replace
from tests.support.projects import commit_all, git, write
from tests.support.servers import flybridge
from tests.support.work import start

PROMPT = "Raise the price of apples.\n\nThey have become rare."


@pytest.fixture
def clean_up(client, project, monkeypatch):
    def clean_up():
        with monkeypatch.context() as patch:
            patch.setattr(version_sync, "KEPT_DAYS", 0)
            time.sleep(0.01)
            origin_keeping.keep_and_prune(client.store)
        journals = (project / ".flybridge/activity/lines").glob("*/journal.jsonl")
        assert not any(b'"path"' in journal.read_bytes() for journal in journals)

    return clean_up


@pytest.fixture
def apples(ann):
    """The task in which ann's second step raises the price of apples."""
    ann.ask(PROMPT)
    ann.read("shop.py")
    ann.edit("shop.py", "apple = 1", "apple = 100")
    ann.finish()
    return ann.task.id


def asked(project, text, path="shop.py"):
    number = (project / path).read_text(encoding="utf-8").splitlines().index(text) + 1
    return json.loads(flybridge(project, "why", f"{path}:{number}", "--json").stdout)


def who(project, text, path="shop.py"):
    answer = asked(project, text, path)
    return answer["agent"], answer["step"], answer["grade"]


def test_a_line_has_its_agent_task_prompt_and_step(project, shop, apples, bob):
    bob.run("sed -i 's/plum = 3/plum = 300/' shop.py")
    replace(shop, "apple", "# mine\napple")
    answer = asked(project, "apple = 100")
    assert 0 < time.time() - answer.pop("time") < 600
    facts = {"agent": "ann", "task": apples, "asked": PROMPT, "step": 2}
    assert answer == facts | {"grade": "sure", "reason": None, "candidates": []}
    assert who(project, "plum = 300") == ("bob", 1, "sure")
    assert who(project, "# mine") == ("you", None, "sure")
    assert who(project, "pear = 2") == (None, None, None)
    said = flybridge(project, "why", "shop.py:2").stdout
    assert f"Written by ann in step 2 for #{apples}" in said
    assert "They have become rare." in said
    assert "does not know" in flybridge(project, "why", "shop.py:3").stdout


def test_it_outlasts_commits_the_versions_and_the_transcript(project, shop, apples, ann, bob, clean_up):
    ann.commit("Raise apples")
    replace(shop, "fig = 4", "fig = 400")
    bob.edit("shop.py", "lime = 5", "lime = 500")
    bob.finish()
    commit_all(project)
    clean_up()
    bob.ask("Add a heading")
    bob.edit("shop.py", "apple", "# prices\n\napple")
    bob.finish()
    for _ in range(2):
        assert who(project, "apple = 100") == ("ann", 2, "sure")
        assert who(project, "fig = 400") == ("you", None, "sure")
        assert [who(project, text)[:2] for text in ("lime = 500", "# prices")] == [("bob", 1), ("bob", 2)]
        clean_up()
    shutil.rmtree(ann.files)
    answer = asked(project, "apple = 100")
    assert (answer["step"], answer["asked"].startswith("Raise the price of apples")) == (2, True)
    replace(shop, "apple = 100", "apple = 7")
    assert who(project, "apple = 7")[0] == "you"
    assert b"apple" not in b"".join(map(type(shop).read_bytes, (project / ".flybridge/activity/origins").iterdir()))


@pytest.mark.parametrize("cleans", [False, True])
def test_git_takes_a_line_away_and_brings_it_back(project, shop, apples, bob, clean_up, cleans):
    git(project, "switch", "-qc", "apples")
    commit_all(project)
    bob.run("touch seen")
    git(project, "switch", "-q", "main")
    bob.run("touch seen")
    bob.run("echo 'kiwi = 6' >> shop.py && git commit -qam kiwi")
    bob.finish()
    if cleans:
        clean_up()
    git(project, "switch", "-q", "apples")
    assert who(project, "apple = 100") == ("ann", 2, "sure")
    git(project, "rebase", "-q", "main")
    assert who(project, "apple = 100") == ("ann", 2, "sure")
    assert who(project, "kiwi = 6") == ("bob", 3, "sure")


@pytest.mark.parametrize("cleans", [False, True])
def test_a_line_from_a_worktree_that_is_merged_and_gone(project, client, clean_up, cleans):
    tree = project.parent / "side"
    git(project, "worktree", "add", "-q", "-b", "side", str(tree))
    cy = Writer(client, "cy", "cy")
    cy.project = tree
    cy.edit("shop.py", "plum = 3", "plum = 300")
    cy.finish()
    assert who(tree, "plum = 300") == ("cy", 1, "sure")
    commit_all(tree)
    git(project, "merge", "-q", "side")
    git(project, "worktree", "remove", str(tree))
    if cleans:
        clean_up()
    assert who(project, "plum = 300") == ("cy", 1, "sure")
    assert who(project, "pear = 2")[0] is None


@pytest.mark.parametrize("mover", ["bob", "you"])
def test_who_moves_a_file_has_not_written_it(project, apples, bob, clean_up, mover):
    if mover == "bob":
        bob.run("mv shop.py market.py")
        bob.finish()
    else:
        (project / "shop.py").rename(project / "market.py")
    for _ in range(2):
        assert who(project, "apple = 100", "market.py") == ("ann", 2, "sure")
        assert who(project, "pear = 2", "market.py")[0] is None
        clean_up()


def test_an_equal_line_is_not_taken_for_the_agents(project, shop, ann, clean_up):
    ann.edit("shop.py", "fig = 4", "fig = 4\npear = 2")
    ann.finish()
    clean_up()
    answers = [json.loads(flybridge(project, "why", f"shop.py:{line}", "--json").stdout) for line in (2, 5)]
    assert [answer["agent"] for answer in answers] == [None, "ann"]


def test_what_is_not_sure_says_so(project, shop, client, ann, bob):
    write(project, "fix.sh", "sed -i 's/fig = 4/fig = 400/' shop.py")
    ann.run("sh fix.sh")
    assert who(project, "fig = 400") == ("ann", 1, "likely")
    ann.use("Bash", lambda: bob.use("Bash", lambda: replace(shop, "= 5", "= 500"), command="make"), command="make all")
    answer = asked(project, "lime = 500")
    assert (answer["agent"], answer["step"], answer["grade"]) == (None, None, "uncertain")
    assert [(one["agent"], one["step"]) for one in answer["candidates"]] == [("ann", 2), ("bob", 1)]
    start(client, "cy")
    replace(shop, "= 1", "= 100")
    assert [one["agent"] for one in asked(project, "apple = 100")["candidates"]] == ["you", "cy"]


def test_calls_without_ids_are_found_in_the_transcript(project, ann):
    ann.has_ids = False
    ann.transcript.run("echo unseen by hooks")
    ann.use("Edit", lambda: None, failed=True, file_path=str(project / "shop.py"), old_string="x", new_string="y")
    ann.edit("shop.py", "apple = 1", "apple = 100")
    ann.edit("shop.py", "pear = 2", "pear = 200")
    for _ in range(2):
        ann.run("echo $(wc -l < shop.py) >> shop.py")
    assert [who(project, text)[1] for text in ("apple = 100", "pear = 200", "5", "6")] == [3, 4, 5, 6]


def test_without_a_transcript_the_hooks_count(project, client):
    cy = Member(client, "cy")
    cy.run("ls")
    cy.edit("shop.py", "apple = 1", "apple = 100")
    assert who(project, "apple = 100") == ("cy", 2, "sure")
    assert [call["step"] for call in json.loads(flybridge(project, "agents", "cy", "--json").stdout)["calls"]] == [1, 2]


def test_forget_reaches_what_was_kept(project, apples, bob, clean_up):
    bob.edit("shop.py", "lime = 5", "lime = 500")
    bob.finish()
    clean_up()
    flybridge(project, "forget", apples, "--yes")
    assert who(project, "apple = 100") == (None, None, None)
    assert who(project, "lime = 500") == ("bob", 1, "sure")


def test_a_line_of_a_diff_is_found_where_it_has_moved_or_gone(project, shop, client, apples, bob):
    def shown(number, text, *, removed=False):
        answer = why.of_shown_line(client.store, project, "shop.py", number, text, removed=removed)
        return answer.writer and (answer.writer.name, answer.writer.step)

    bob.edit("shop.py", "apple", "# prices\napple")
    bob.edit("shop.py", "plum = 3\n", "")
    assert shown(1, "apple = 100") == shown(1, "apple = 1", removed=True) == ("ann", 2)
    assert shown(3, "plum = 3", removed=True) == ("bob", 2)
    replace(shop, "apple = 100", "apple = 7")
    assert shown(1, "apple = 100") == ("ann", 2)
    assert shown(1, "never there") is None


@pytest.mark.parametrize(
    ("place", "exit_code", "words"),
    [
        ("shop.py", 2, "as in cart.py:12"),
        ("shop.py:0", 1, "has 5 lines"),
        ("shop.py:6", 1, "no line 6"),
        ("none.py:1", 1, "There is no file none.py"),
        ("../other.py:1", 1, "not in this project"),
    ],
)
def test_a_place_that_is_none(project, client, place, exit_code, words):
    assert words in flybridge(project, "why", place, exit_code=exit_code).stderr


def test_a_project_without_a_repository(project, shop, client, clean_up):
    shutil.rmtree(project / ".git")
    cy = Writer(client, "cy", "cy")
    cy.edit("shop.py", "plum = 3", "plum = 300")
    cy.finish()
    for _ in range(2):
        assert [who(project, text)[:2] for text in ("plum = 300", "pear = 2")] == [("cy", 1), (None, None)]
        clean_up()
