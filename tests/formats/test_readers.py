"""Each foreign format, with the oddities of real files."""

import json

import pytest

from flybridge.formats.importer import find_importable
from flybridge.model.errors import FlybridgeError, InvalidError


def test_shrimp_keeps_its_fields_in_any_of_its_spellings(desk):
    file = {"path": "a.py", "type": "待修改", "description": "here", "lineStart": 1, "lineEnd": 9}
    report = desk.load_shrimp(
        {"id": "a", "name": "登录", "status": "已完成", "completedAt": "2025-05-05T10:00:00Z", "summary": "done"},
        {
            "id": "b",
            "name": "登录",
            "status": "In Progress",
            "agent": "api",
            "dependencies": [{"taskId": "a"}],
            "createdAt": "2025-05-05T08:00:00.500+08:00",
            "relatedFiles": [file],
            "implementationGuide": "so",
            "colour": {"r": 1},
        },
        {"id": "c", "name": "Held", "status": "被阻擋", "dependencies": ["b"]},
    )
    first, second, third = desk.board.tasks()
    assert report.summary == "Imported 3 tasks and 2 edges from Shrimp."
    assert (first.status, first.finished_at, first.summary, first.blocks) == ("completed", 1746439200, "done", (2,))
    assert (second.status, second.interrupted, second.owner) == ("in_progress", True, "api")
    assert (second.dependencies, second.blockedBy, second.created_at) == ((1,), (), 1746403200.5)
    assert (second.implementation_guide, second.source.fields) == ("so", {"colour": {"r": 1}})
    assert [(file.type, file.line_end) for file in second.related_files] == [("TO_MODIFY", 9)]
    assert (third.status, third.blockedBy) == ("blocked", (2,))
    assert desk.get_task_detail(task_id="b")["task"]["id"] == 2


def test_shrimps_conversation_log_comes_along_once(desk):
    entry = {"id": "e", "timestamp": "2025-05-05T10:00:00.000Z", "participant": "LLM", "summary": "x" * 400}
    entry |= {"relatedTaskId": "a", "context": "planning"}
    desk.save("data/conversation_log.json", {"entries": [entry]})
    assert desk.load_shrimp({"id": "a", "name": "One"}).log_entries == 1
    assert desk.load_shrimp({"id": "a", "name": "One"}).log_entries == 0

    [shown] = desk.list_conversation_log(task_id=1)["entries"]
    assert (shown["participant"], shown["timestamp"]) == ("LLM", entry["timestamp"])
    log = desk.export_to("shrimp", "out").with_name("conversation_log.json")
    assert json.loads(log.read_bytes())["entries"][0] == entry


def test_a_dot_tasks_edge_counts_from_either_side_and_numbers_are_kept(desk):
    desk.save(".tasks/task_2.json", {"id": 2, "subject": "Two", "blocks": [10], "owner": None, "createdAt": 1.7e12})
    desk.save(".tasks/task_10.json", {"id": 10, "subject": "Ten", "blockedBy": [3]})
    desk.save(".tasks/task_3.json", {"subject": "Three"})
    desk.save(".tasks/index.json", {})
    report = desk.load(desk.project / ".tasks")
    assert [task.id for task in desk.board.tasks()] == [2, 3, 10]
    assert (desk.old("10").blockedBy, desk.old("3").blocks) == ((3, 2), (10,))
    assert desk.old("2").created_at == 1.7e9
    assert report.warnings == ["index.json is not named like a task's file, and was not read."]


def test_claude_codes_finished_blockers_block_nothing(desk):
    desk.save("list/1.json", {"id": "1", "subject": "One", "status": "done", "activeForm": "Doing one"})
    desk.save("list/2.json", {"id": "2", "subject": "Two", "status": "pending", "blockedBy": ["1"]})
    desk.save("list/3.json", {"id": "3", "subject": "Gone", "status": "deleted"})
    desk.save("list/.highwatermark", "3")
    desk.save("list/.lock", "")
    assert (
        desk.load(desk.project / "list").summary
        == "Imported 2 tasks and 1 edge from Claude Code; 1 deleted and skipped."
    )
    assert (desk.old("2").ready, desk.old("2").dependencies) == (True, (1,))
    assert desk.old("1").source.fields == {"activeForm": "Doing one"}


def test_task_masters_tags_subtasks_and_references(desk):
    subtasks = [
        {"id": 1, "title": "Sibling", "status": "done"},
        {"id": 2, "title": "Names a sibling and a task", "dependencies": [1, 5]},
        {"id": 3, "title": "Names a cousin", "dependencies": [5.1, "5.1"], "status": "review"},
    ]
    main = [
        {"id": 1, "title": "Top", "priority": "high", "status": "deferred", "details": "how", "testStrategy": "test"},
        {"id": "4", "title": "Parent", "status": "done", "subtasks": subtasks, "dependencies": [1.0]},
        {"id": 5, "title": "Uncle", "subtasks": [{"id": "5.1", "title": "Cousin", "status": "cancelled"}]},
    ]
    metadata = {"created": "2025-01-01T00:00:00Z", "description": "Main line", "updated": "soon"}
    feature = [{"id": 1, "title": "Elsewhere"}, {"id": 2, "title": "After it", "dependencies": [1, 4]}]
    report = desk.load(desk.save("t.json", {"master": {"tasks": main, "metadata": metadata}, "f": {"tasks": feature}}))

    named = {task.subject: task for task in desk.board.tasks()}
    assert named["Names a sibling and a task"].dependencies == (named["Sibling"].id, 5)
    assert named["Names a cousin"].dependencies == (desk.old("5.1").id,)
    assert (desk.old("4.2").parent_task_id, desk.old("4.2").inherited_blockers) == (4, (1,))
    assert (named["Parent"].status, named["Parent"].open_subtasks) == ("completed", 2)
    assert [named[name].status for name in ("Top", "Names a cousin", "Cousin")] == ["blocked", "in_review", "cancelled"]
    assert (named["Top"].priority, named["Top"].implementation_guide, named["Top"].verification_criteria) == (
        1,
        "how",
        "test",
    )
    assert (named["After it"].workflow_id, named["After it"].dependencies) == (2, (named["Elsewhere"].id,))
    assert [edge.other for edge in report.dropped_edges] == ["'4'"]
    workflow = desk.board.workflow(1)
    assert (workflow.name, workflow.description, workflow.source_fields) == ("master", "Main line", {"updated": "soon"})


def test_a_repeated_id_gets_a_new_one_and_keeps_its_own_subtasks(desk):
    twin = {
        "id": 1,
        "title": "Twin",
        "subtasks": [{"id": 1, "title": "a"}, {"id": 2, "title": "b", "dependencies": [1]}],
    }
    file = desk.save("t.json", {"tasks": [twin, twin, {"id": 2, "title": "After", "dependencies": [1]}]})
    assert desk.load(file).warnings == ["master.tasks[1] has a repeated or missing id, and gets a new one."]
    first, second = desk.board.named("Twin")
    assert (first.id, first.blocks, second.blocks) == (1, (2,), ())
    a, b = desk.board.subtasks(second.id)
    assert b.dependencies == (a.id,)
    assert desk.load(file).already_here == 7


def test_beads_blocks_nests_and_links(desk):
    def link(kind, other):
        return {"depends_on_id": other, "type": kind, "created_by": "dev"}

    links = [link("parent-child", "x-1"), link("blocks", "x-2"), link("related", "x-3"), link("blocks", "x-9")]
    issues = [
        {"id": "x-1", "title": "Epic", "status": "open", "priority": 0, "labels": ["big"]},
        {"id": "x-2", "title": "Hooked", "status": "hooked", "assignee": "ann", "owner": "bob"},
        {"id": "x-3", "title": "Shut", "status": "closed", "closed_at": "2026-02-03T17:01:51.788923243-08:00"},
        {"id": "x-1.1", "title": "Child\u2028", "status": "open", "dependencies": links},
        {"id": "x-9", "title": "Gone", "status": "tombstone"},
    ]
    report = desk.load(desk.save("issues.jsonl", "\r\n\r\n".join(json.dumps(i, ensure_ascii=False) for i in issues)))
    child = desk.old("x-1.1")
    assert (report.tasks, report.deleted) == (4, 1)
    assert (child.parent_task_id, child.dependencies, child.source.fields) == (1, (2,), {"dependencies": links})
    assert (
        child.notes == "Linked to x-3 (related).\nDropped on import: this task depends on 'x-9', which does not exist."
    )
    assert (desk.old("x-1").priority, desk.old("x-1").source.fields) == (0, {"labels": ["big"]})
    assert (desk.old("x-2").status, desk.old("x-2").owner) == ("in_progress", "ann")
    assert desk.old("x-3").finished_at == pytest.approx(1770166911.7889, abs=1e-3)


def test_a_retyped_status_or_title_means_the_same(desk):
    desk.load_shrimp({"id": 1, "name": "Café sign-in", "status": " Ｄｏｎｅ."})
    assert desk.load_shrimp({"id": "1", "name": "Cafe\u0301\xa0sign-in "}).already_here == 1
    assert desk.board.task(1).status == "completed"


def test_what_cannot_be_understood_is_kept_and_reported(desk):
    odd = {"status": "someday", "createdAt": "01/02/2024", "dependencies": [["a"]], "relatedFiles": [{"path": ""}]}
    odd |= {"name": "n" * 600, "description": "é" * 200_000}
    report = desk.load_shrimp({"id": "a", **odd}, {"id": "b", "name": None})
    first, second = desk.board.tasks()
    assert (first.status, len(first.subject), len(first.description)) == ("blocked", 500, 128 * 1024)
    assert first.source.fields == odd
    assert second.subject == "(untitled)"
    assert len(report.warnings) == len(odd) + 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_reads_the_same(desk, encoding):
    file = desk.project / "tasks.json"
    file.write_text(json.dumps({"tasks": [{"name": "实现🦐"}]}, ensure_ascii=False, indent=1), encoding, newline="\r\n")
    desk.load(file)
    assert desk.board.task(1).subject == "实现🦐"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("tasks.json", "", "the file is empty"),
        ("tasks.json", '{"tasks": [\n<<<<<<< HEAD', "not valid JSON: line 2"),
        ("tasks.json", '{"tasks": [{"label": "build"}]}', "no tasks in a format"),
        ("tasks.json", '{"tasks": [{"name": "a"}, 7]}', r"tasks\[1\] should be a JSON object"),
        ("tasks.json", '{"tasks": [{"name": "a \\ud83d"}]}', r"tasks\[0\] cannot be imported"),
        ("tasks.json", '{"tasks": [{"name": "a", "x": "\\ud83d"}]}', "surrogate"),
        ("tasks.json", '{"x": {"tasks": 3}}', "x.tasks should be a list"),
        ("tasks.json", "[" * 100_000, "nested more than 32"),
        ("issues.jsonl", '{"id": "a", "title": "a"}\n=======', "Line 2 of .* is not valid JSON: Expecting"),
        ("issues.jsonl", '{"title": "a"}\n{"role": "user"}', "should be a Beads issue"),
        ("issues.jsonl", '{"title": "a"}\n' * 200_001, "200,001 tasks, and a board holds at most 200,000"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_refused_with_its_cause(desk, name, content, cause):
    with pytest.raises(InvalidError, match=cause):
        desk.load(desk.save(name, content))
    assert desk.board.count() == 0


def test_a_file_over_the_limit_is_refused_unread(desk):
    with (desk.project / "tasks.json").open("wb") as file:
        file.truncate(256 * 2**20 + 1)
    with pytest.raises(InvalidError, match="256 MB"):
        desk.load(desk.project / "tasks.json")


def test_task_files_are_found_in_their_known_places(desk):
    desk.save("tasks.json", {"tasks": [{"label": "an editor's build step"}]})
    desk.save("data/tasks.json", "not JSON")
    desk.save("deep/down/tasks.json", {"tasks": [{"name": "a"}]})
    master = desk.save(".taskmaster/tasks/tasks.json", {"master": {"tasks": [{"id": 1, "title": "a"}]}})
    assert find_importable(desk.project) == [master]
    assert desk.load(desk.project, dry_run=True).tasks == desk.load(master.parents[1], dry_run=True).tasks == 1

    claude = desk.save(".claude/tasks/shop/1.json", {"subject": "a"}).parent
    assert find_importable(desk.project) == [master, claude]
    with pytest.raises(InvalidError, match="several sets of tasks"):
        desk.load(desk.project)


def issue(old_id, *links, **fields):
    dependencies = [{"type": kind, "depends_on_id": other} for kind, other in links]
    return {"_type": "issue", "id": old_id, "title": old_id, "status": "open", "dependencies": dependencies} | fields


def load_beads(desk, *records):
    return desk.load(desk.save("export.txt", "\n".join(map(json.dumps, records))))


def offered(desk):
    return [task.source.id for task in desk.board.tasks("ready")]


def test_what_beads_would_not_offer_is_not_ready(desk):
    load_beads(
        desk,
        issue("free"),
        issue("due", defer_until="2001-01-01T00:00:00Z"),
        issue("spawner", status="closed"),
        issue("spawned", ("parent-child", "spawner")),
        issue("gathers", ("waits-for", "spawner")),
        issue("waits", ("waits-for", "free")),
        issue("fallback", ("conditional-blocks", "free")),
        issue("needless", ("conditional-blocks", "spawner")),
        issue("grandchild", ("parent-child", "child")),
        issue("child", ("parent-child", "later")),
        issue("later", defer_until="2999-01-01T00:00:00Z"),
        issue("some day", defer_until="spring"),
        issue("done", status="closed", defer_until="2999-01-01T00:00:00Z"),
        issue("iced", status="deferred"),
        issue("under ice", ("parent-child", "iced")),
        issue("gate", issue_type="gate"),
        issue("note", pinned=True),
        issue("molecule", issue_type="molecule"),
        issue("step", ("parent-child", "molecule")),
    )
    assert sorted(offered(desk)) == ["due", "free", "spawned", "step"]
    assert desk.old("gathers").blockedBy == (desk.old("spawned").id,)
    assert desk.old("later").reason == "Beads deferred it until 2999-01-01T00:00:00.000Z."
    assert "only if free fails" in desk.old("fallback").reason
    assert desk.old("done").status == "completed"


def test_beads_lines_that_are_not_issues_are_counted_and_its_owner_is_no_assignee(desk):
    memory = {"_type": "memory", "key": "style", "value": "Use tabs"}
    report = load_beads(desk, memory, issue("x-1", owner="ann@example.com"), memory)
    assert (report.tasks, report.warnings) == (1, ["Skipped 2 lines of type 'memory'."])
    assert not desk.old("x-1").owner
    assert desk.old("x-1").source.fields["owner"] == "ann@example.com"


@pytest.mark.parametrize("path", [".", ".beads", ".beads/issues.jsonl"])
def test_a_beads_project_with_only_a_database_is_told_to_export(desk, path):
    desk.save(".beads/metadata.json", {"backend": "dolt"})
    with pytest.raises(FlybridgeError, match="bd export"):
        desk.load(desk.project / path)


def test_a_beads_file_beside_a_database_may_be_old(desk):
    desk.save(".beads/embeddeddolt/data", "")
    [warning] = desk.load(desk.save(".beads/issues.jsonl", json.dumps(issue("x-1")))).warnings
    assert "bd export" in warning


@pytest.mark.parametrize(
    ("parent", "result"), [("cancelled", "cancelled"), ("deferred", "blocked"), ("done", "blocked")]
)
def test_task_master_subtasks_that_were_left_behind_are_not_offered(desk, parent, result):
    subtasks = [
        {"id": 1, "title": "Open", "subtasks": [{"id": 1, "title": "Deep"}]},
        {"id": 2, "title": "Begun", "status": "in-progress"},
        {"id": 3, "title": "Done", "status": "done"},
    ]
    desk.load(desk.save("tasks.json", {"tasks": [{"id": 1, "title": "Top", "status": parent, "subtasks": subtasks}]}))
    assert [desk.old(old).status for old in ("1.1", "1.1.1", "1.2", "1.3")] == [result] * 3 + ["completed"]
    assert (offered(desk), desk.board.interrupted()) == ([], [])


def test_task_master_subtasks_come_in_the_files_order_with_their_parents_priority(desk):
    steps = [{"id": number, "title": f"Step {number}"} for number in range(1, 13)]
    steps[11]["dependencies"] = [10]
    tasks = [
        {"id": 1, "title": "Urgent", "priority": "high", "subtasks": steps},
        {"id": 2, "title": "Ordinary", "priority": "medium"},
    ]
    desk.load(desk.save("tasks.json", {"tasks": tasks}))
    taken = [desk.execute_task(agent=f"worker-{number}")["task_id"] for number in range(12)]
    assert [desk.board.task(task_id).source.id for task_id in taken] == [*(f"1.{n}" for n in range(1, 12)), "2"]
