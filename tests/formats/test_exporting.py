"""Each export, and the way back in."""

import json
import re

import pytest
from markdown_it import MarkdownIt

from flybridge.board import messages
from flybridge.changes.diffs import task_diffs
from flybridge.formats.importer import import_path
from flybridge.model.errors import InvalidError
from flybridge.store.folder import FORMAT
from flybridge.upkeep import triggers
from tests.support.projects import write

HOSTILE = [
    'a"] --> x["b',
    "one\n# two\n```\n- three",
    "a | b \\| c \\",
    "<script>alert(1)</script> &amp; <!-- x",
    "[link](x) ![image](y) **bold** _it_ `code` ~~gone~~ $x$",
    "1. first",
    "---",
    "%%{init: {}}%% end; click t1 direction LR",
    "@everyone closes #7 实现登录🦐",
]


@pytest.fixture
def busy(desk):
    """A board with something of every kind on it."""
    write(desk.project, "auth.py", "x = 0\n")
    desk.start_workflow(agent="lead", name="Sign-in", description="With OAuth")
    desk.add(
        {"name": "Tokens", "areas": ["auth"], "priority": 0},
        {"name": "Page", "dependencies": ["Tokens"]},
        {"name": "Button", "parent_task_id": "Page"},
        "Dropped",
        {"name": "Deleted", "dependencies": ["Tokens"]},
    )
    desk.execute_task(agent="api", task_id=1)
    choice = {"question": "Which?", "chosen": "Hash", "reasoning": "Leaks", "options_considered": ["Hash", "Clear"]}
    desk.log_decision(agent="api", task_id=1, category="architecture", **choice)
    desk.log_issue(agent="api", task_id=1, type="other", description="Slow", resolution="Cached")
    write(desk.project, "billing.py", "x = 1\n")
    desk.complete_task(agent="api", task_id=1, summary="Stored", outcome={"limitations": ["No expiry"]})
    desk.update_task(task_id=4, status="cancelled", reason="Not needed")
    desk.delete_task(task_id=5)
    messages.send(desk.person, "api", "Push to main")
    return desk


def test_json_brings_a_whole_board_back(busy, other):
    report = other.load(busy.export_to("json", "board.json"))
    assert (report.tasks, report.warnings) == (4, ())
    assert other.export("json") == busy.export("json")
    assert other.board.history.events() == busy.board.history.events()
    assert "+x = 1" in task_diffs.diff_of(other.store, other.board.task(1)).patch
    assert other.board.mark(triggers.COMMANDS_RUN) == other.board.history.last_seq
    assert other.load(busy.project / "board.json").already_here == 4
    assert other.add("Next") == [6]


def test_json_joins_a_board_that_has_tasks_of_its_own(busy, other):
    other.start_workflow(name="Ours")
    other.add("A", "B")
    file = busy.export_to("json", "board.json")
    assert "agents and messages were left out" in other.load(file).warnings[0]

    tokens, page, button = (other.old(old_id) for old_id in "123")
    assert (page.dependencies, button.parent_task_id) == ((tokens.id,), page.id)
    assert other.board.workflow(tokens.workflow_id).name == "Sign-in"
    assert other.get_task_detail(task_id=tokens.id)["task"]["decisions"][0]["chosen"] == "Hash"
    assert "+x = 1" in task_diffs.diff_of(other.store, tokens).patch
    assert other.load(file).tasks == busy.load(file).tasks == 0


def test_an_export_that_the_person_did_not_name_brings_no_mail(busy, other):
    assert import_path(other.person, busy.export_to("json", "board.json")).tasks == 4
    assert other.board.conversation() == []


def test_an_export_that_was_edited_into_a_cycle_still_gives_its_tasks(busy, other):
    document = json.loads(busy.export("json"))
    document["tasks"][0]["dependencies"] = [2]
    report = other.load(other.save("board.json", document))
    assert (report.tasks, len(report.dropped_edges)) == (4, 1)
    assert "contradict each other" in report.warnings[0]


def test_an_export_of_a_newer_format_is_refused(desk):
    with pytest.raises(InvalidError, match="Upgrade Flybridge"):
        desk.load(desk.save("board.json", {"flybridge_export": FORMAT + 1}))


def test_shrimp_gets_its_own_shapes_and_we_get_the_rest_back(busy, other):
    def shape(board):
        fields = {
            "id",
            "subject",
            "status",
            "owner",
            "priority",
            "dependencies",
            "parent_task_id",
            "workflow_id",
            "reason",
        }
        return [task.model_dump(include=fields) for task in board.tasks()]

    file = busy.export_to("shrimp", "out")
    tasks = json.loads(file.read_bytes())["tasks"]
    assert [task["status"] for task in tasks] == ["completed", "pending", "pending", "completed"]
    assert tasks[1]["dependencies"] == [{"taskId": tasks[0]["id"]}]
    assert all(re.fullmatch(r"\w{8}-\w{4}-4\w{3}-[89ab]\w{3}-\w{12}", task["id"]) for task in tasks)

    assert other.load(file).log_entries > 0
    assert shape(other.board) == shape(busy.board)
    assert other.export("shrimp") == busy.export("shrimp")
    assert busy.load(file).summary == "Imported 0 tasks from Shrimp; 4 already here."


def test_mermaid_draws_dependencies_and_subtasks(busy):
    lines = [line.strip() for line in busy.export("mermaid").splitlines()]
    assert lines[:2] == ["flowchart TD", 't1["#35;1 Tokens<br>completed, api"]:::completed']
    assert {"t1 --> t2", "t3 -.-> t2"} < set(lines)


def test_no_subject_breaks_out_of_its_mermaid_label(desk):
    desk.add(*HOSTILE)
    for line, subject in zip(desk.export("mermaid").splitlines()[1:], HOSTILE, strict=True):
        label = re.fullmatch(r"""    t\d\["((?:[\w ,.!?'/+-]|#\d+;)+)<br>pending"]""", line)[1]
        assert "direction " not in label
        assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label)[3:] == " ".join(subject.split())


def test_markdown_reports_a_workflow(busy):
    report = busy.export("markdown", 1)
    assert report.startswith("# Sign-in\n\nWith OAuth\n\n**4 tasks**: 2 pending, 1 completed, 1 cancelled · 1 file")
    for expected in (
        "| **1** Tokens | completed | api | Stored |",
        "```mermaid\nflowchart TD",
        "- **Which?** Hash (task 1)\n  - Why: Leaks\n  - Instead of: Clear",
        "- Slow (task 1)\n  - Resolution: Cached",
        "| billing.py | 1 | +1 −0 | added, **out of scope** |",
        "## Limitations\n\n- No expiry",
    ):
        assert expected in report


@pytest.mark.parametrize("text", HOSTILE)
def test_no_text_changes_the_structure_of_the_markdown(desk, other, text):
    def parsed(board, words):
        board.start_workflow(name=words, description=words)
        board.add(words)
        board.log_decision(task_id=1, category="other", question=words, chosen=words, reasoning=words)
        board.log_issue(task_id=1, type="other", description=words, resolution=words)
        blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(board.export("markdown"))
        return [token for block in blocks for token in block.children or [block]]

    plain, hostile = parsed(other, "word"), parsed(desk, text)
    assert [token.type for token in hostile] == [token.type for token in plain]
    shown = "".join(token.content for token in hostile)
    assert shown.replace("\u2060", "").count(" ".join(text.split())) == 8
    assert not re.search(r"[@#]\w", shown)


def test_an_export_never_lands_inside_the_board(busy):
    with pytest.raises(InvalidError, match="inside the board"):
        busy.export_to("json", ".flybridge")
