"""Task files that someone edits, adds or deletes by hand."""

import json
import os
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flybridge import TaskManager
from flybridge.board.caller import Caller
from flybridge.board.task_state import hand_edits
from flybridge.board.tasks import task_edits
from flybridge.board.tasks.drafts import TaskEdit
from flybridge.model.task import STATUSES
from flybridge.store.json_files import Files
from tests.support.boards import (
    assert_whole,
    bound_by_permissions,
    create,
    edit,
    file_of,
    kept,
    open_store,
    run_python,
    subjects,
)
from tests.support.clients import Client
from tests.support.projects import SAMPLES, needs_samples, write


@pytest.fixture
def store(project):
    """Tasks A, B and C; B waits for A."""
    with open_store(project) as opened:
        create(opened, "A")
        create(opened, "B", dependencies=[1])
        create(opened, "C")
        yield opened


def adopted(store):
    hand_edits.adopt_all(store)
    return store.read()


def note(store, task_id, text):
    """A change through Flybridge, with no scan before it."""
    task_edits.update(Caller.person(store), task_id, TaskEdit(notes=text))


def test_an_edit_is_a_logged_change_that_names_nobody(store):
    rev = file_of(store, 1)["rev"]
    edit(store, 1, subject="Sign-in", priority=0)
    [event] = adopted(store).history.events(types=["task.edited"])
    assert (event.actor, event.task_id, event.data["fields"]) == ("flybridge", 1, ["priority", "subject"])
    assert (store.read().task(1).subject, file_of(store, 1)["rev"]) == ("Sign-in", rev + 1)
    assert_whole(store)


def test_an_edit_is_never_overwritten_unseen(store):
    edit(store, 1, description="typed")
    note(store, 1, "written")
    assert (file_of(store, 1)["description"], file_of(store, 1)["notes"]) == ("typed", "written")


def test_an_edit_of_the_same_size_right_after_a_write_is_seen(store):
    file = store.folder.task_file(3)
    for number in range(30):
        note(store, 3, "ours")
        file.write_bytes(file.read_bytes().replace(b"ours", b"%04d" % number))
        assert adopted(store).task(3).notes == f"{number:04}"


def test_an_edit_that_changes_only_the_layout_is_left_as_it_is(store):
    content = json.dumps(file_of(store, 1), sort_keys=True).encode()
    store.folder.task_file(1).write_bytes(content)
    assert adopted(store).index.head().number == 3
    assert store.folder.task_file(1).read_bytes() == content
    assert_whole(store)


def test_keys_that_we_do_not_know_survive_a_rewrite(store):
    edit(store, 1, ticket={"id": "SHOP-7", "seen": None})
    note(store, 1, "written")
    assert file_of(store, 1)["ticket"] == {"id": "SHOP-7", "seen": None}
    assert_whole(store)


@pytest.mark.parametrize(
    ("task_id", "fields", "needs"),
    [
        (2, {"blockedBy": [1, 3]}, [1, 3]),
        (2, {"dependencies": [1, 3]}, [1, 3]),
        (3, {"blocks": [2]}, [1, 3]),
        (2, {"blockedBy": []}, []),
        (2, {"dependencies": []}, []),
        (1, {"blocks": []}, []),
        (2, {"blockedBy": ["3"]}, [3]),
    ],
)
def test_an_edit_to_any_edge_list_is_written_on_both_sides(store, task_id, fields, needs):
    edit(store, task_id, **fields)
    adopted(store)
    assert file_of(store, 2)["dependencies"] == file_of(store, 2)["blockedBy"] == needs
    assert [other for other in (1, 3) if file_of(store, other)["blocks"] == [2]] == needs
    assert_whole(store)


@pytest.mark.parametrize("status", ["completed", "Done", " CANCELLED "])
def test_finishing_a_task_by_hand_unblocks_its_dependents(store, status):
    edit(store, 1, status=status)
    assert adopted(store).task(2).ready
    assert (file_of(store, 2)["blockedBy"], file_of(store, 2)["dependencies"]) == ([], [1])


def test_two_files_that_were_edited_together_are_both_adopted(store):
    edit(store, 1, status="completed")
    edit(store, 2, subject="Renamed", dependencies=[1, 3])
    task = adopted(store).task(2)
    assert (task.subject, task.blockedBy) == ("Renamed", (3,))
    assert_whole(store)


def test_the_owner_of_a_running_task_hears_of_an_edit(project, store):
    with Client(project) as client:
        client.execute_task(task_id=1)
        edit(store, 1, description="Use OAuth")
        assert "file was edited: description" in client.log_milestone(task_id=1, message="half").mail


def test_a_large_board_adopts_the_file_of_the_task_in_the_call(project):
    with Client(project) as client:
        client.add(*(f"Task {number}" for number in range(101)))
        edit(client.store, 7, subject="Typed")
        assert client.get_task_detail(task_id="#7")["task"]["subject"] == "Typed"


def test_a_copied_board_gives_up_only_its_real_edits(project):
    with Client(project) as client:
        client.add(*(f"Task {number}" for number in range(600)))
    shutil.copytree(project / ".flybridge", project / "copy")
    with open_store(project, "copy") as store:
        edit(store, 300, subject="Typed")
        store.folder.task_file(600).unlink()
        assert [event.task_id for event in adopted(store).history.events(types=["task.edited"])] == [300]
        assert Files(store.folder, store.read()).scan() == []
        assert_whole(store)


def test_a_file_added_by_hand_is_a_task_and_its_id_is_not_given_out(store):
    write(store.folder.path, "task_4.json", '{"subject": "D", "blockedBy": [3], "blocks": [1]}')
    assert create(store, "E").id == 5
    assert adopted(store).task(1).blockedBy == (4,)
    assert subjects(store) == list("ABCDE")
    assert_whole(store)


def test_an_added_file_loses_only_its_impossible_edges(store):
    write(store.folder.path, "task_4.json", '{"subject": "D", "blockedBy": [2, 99], "blocks": [1]}')
    board = adopted(store)
    assert board.task(4).dependencies == (2,)
    assert [alert.text.partition(",")[0] for alert in board.alerts()] == [
        "task_4.json: #4 cannot wait for #99",
        "task_4.json: #1 cannot wait for #4",
    ]


def test_a_deleted_file_comes_back(store):
    before = store.folder.task_file(2).read_bytes()
    store.folder.task_file(2).unlink()
    adopted(store)
    assert store.folder.task_file(2).read_bytes() == before


def test_an_older_copy_is_no_edit(store):
    stale = store.folder.task_file(1).read_bytes().replace(b'"A"', b'"Stale"')
    note(store, 1, "newer")
    store.folder.task_file(1).write_bytes(stale)
    assert "older copy" in adopted(store).alerts()[0].text
    assert (file_of(store, 1)["subject"], file_of(store, 1)["notes"]) == ("A", "newer")
    assert kept(store) == [stale]


def test_the_file_of_a_deleted_task_does_not_bring_it_back(project, store):
    content = store.folder.task_file(3).read_bytes()
    with Client(project) as client:
        backup = client.delete_task(task_id=3)["backup"]
    store.folder.task_file(3).write_bytes(content)
    assert f"flybridge restore {backup}" in adopted(store).alerts()[0].text
    assert (subjects(store), kept(store)) == (["A", "B"], [content])
    assert_whole(store)


SAVED_AS = {
    "a BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "a key in another case": lambda text: text.replace('"status"', '"Status"').encode(),
    "a status in words": lambda text: text.replace("in_progress", "In Progress").encode(),
    "a number in quotes": lambda text: text.replace('"priority": 2', '"priority": "2"').encode(),
    "null for nothing": lambda text: text.replace('"owner": ""', '"owner": null').encode(),
}


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(store, saved):
    document = file_of(store, 3) | {"subject": "Café 登录", "status": "in_progress"}
    store.folder.task_file(3).write_bytes(saved(json.dumps(document, indent=2, ensure_ascii=False)))
    [event] = adopted(store).history.events(types=["task.edited"])
    assert event.data["fields"] == ["status", "subject"]
    assert (file_of(store, 3)["subject"], file_of(store, 3)["status"]) == ("Café 登录", "in_progress")


BROKEN = {
    "line 4: Expecting ','": (b'"A",', b'"A"'),
    "line 3: Expecting property name": (b'  "subject"', b'<<<<<<< HEAD\n  "subject"'),
    "not UTF-8 text (line 3)": (b'"A"', b'"Caf\xe9"'),
    "not valid Unicode": (b'"notes": ""', b'"remark": "\\ud800"'),
    "line 5: status: Input should be": (b'"pending"', b'"someday"'),
    "line 3: subject: is blank": (b'"A"', b'" "'),
    "line 2: its id is 9": (b'"id": 1', b'"id": 9'),
    "has the key 'status' twice": (b'"id": 1,', b'"id": 1, "status": "completed",'),
    "line 9: That would make a cycle": (b'"blockedBy": []', b'"blockedBy": [2]'),
    "line 9: There is no task 99": (b'"blockedBy": []', b'"blockedBy": [99]'),
    "There is no workflow 5": (b'"workflow_id": null', b'"workflow_id": 5'),
    "created_at: Input should be less": (b'"created_at": 1', b'"created_at": 1000'),
    "nested more than 32 levels": (b'"notes": ""', b'"deep": ' + b"[" * 99_999 + b"]" * 99_999),
    "is over 256 KB": (b'"notes": ""', b'"notes": "' + b"x" * 300_000 + b'"'),
    "the file is empty": None,
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_reported_and_its_last_good_state_keeps_serving(store, cause):
    file, good = store.folder.task_file(1), store.read().task(1)
    broken = file.read_bytes().replace(*BROKEN[cause]) if BROKEN[cause] else b""
    file.write_bytes(broken)

    adopted(store)
    [alert] = adopted(store).alerts()
    assert alert.text.startswith("task_1.json")
    assert cause in alert.text
    assert len(store.read().history.events(types=["file.damaged"])) == 1
    assert (store.read().task(1), file.read_bytes()) == (good, broken)

    note(store, 1, "written")
    assert (file_of(store, 1)["notes"], kept(store)) == ("written", [broken])


def test_the_report_ends_when_a_broken_file_is_mended_or_deleted(store):
    good = store.folder.task_file(1).read_bytes()
    write(store.folder.path, "task_1.json", "{")
    write(store.folder.path, "task_9.json", "[]")
    assert len(adopted(store).alerts()) == 2
    store.folder.task_file(1).write_bytes(good)
    store.folder.task_file(9).unlink()
    assert adopted(store).alerts() == []
    assert_whole(store)


@pytest.mark.parametrize("make", [os.mkdir, lambda path: path.write_bytes(bytes(9_000_000))], ids=["folder", "huge"])
def test_what_cannot_be_a_task_file_is_moved_aside(store, make):
    store.folder.task_file(1).unlink()
    make(store.folder.task_file(1))
    note(store, 1, "written")
    assert "was moved to damaged/" in store.read().alerts()[0].text
    assert len(list(store.folder.path.glob("damaged/*/task_1.json"))) == 1
    assert_whole(store)


def test_a_file_that_cannot_be_read_is_moved_aside(project, store):
    content = edit(store, 1, subject="Hidden")
    store.folder.task_file(1).chmod(0)
    script = "from flybridge import TaskManager; print(TaskManager('.flybridge').list_all())"
    assert "#1: A" in run_python(project, script, under=bound_by_permissions())
    [moved] = store.folder.path.glob("damaged/*/task_1.json")
    moved.chmod(0o600)
    assert moved.read_bytes() == content


def test_another_tool_can_go_on_writing_its_own_files(project):
    theirs = {"id": 1, "subject": "A", "status": "pending", "blockedBy": [], "owner": None}
    write(project, ".tasks/task_1.json", json.dumps(theirs))
    with open_store(project, ".tasks") as store:
        adopted(store)
        note(store, 1, "ours")
        write(project, ".tasks/task_1.json", json.dumps(theirs | {"status": "in_progress"}))
        assert (adopted(store).task(1).status, file_of(store, 1)["notes"]) == ("in_progress", "ours")


@needs_samples
@pytest.mark.parametrize(("sample", "edges"), [("dot-tasks-chinese", 5), ("dot-tasks-small", 0)])
def test_a_tasks_folder_opens_in_place(project, sample, edges):
    folder = shutil.copytree(SAMPLES / "boards" / sample, project / ".tasks")
    for path in (folder, *folder.iterdir()):
        path.chmod(0o700)
    originals = [json.loads(file.read_bytes()) for file in sorted(folder.iterdir())]
    with TaskManager(folder) as manager:
        for original in originals:
            task = json.loads(manager.get(original["id"]))
            same = original.keys() - {"blockedBy", "blocks", "updated_at", "owner"}
            assert {name: task[name] for name in same} == {name: original[name] for name in same}
        assert json.loads(manager.create("Next"))["id"] == len(originals) + 1
    with open_store(project, ".tasks") as store:
        assert sum(len(task.dependencies) for task in store.read().tasks()) == edges
        assert_whole(store)


IDS = st.integers(1, 5)
EDITS = st.one_of(
    st.fixed_dictionaries({"status": st.sampled_from(STATUSES)}),
    st.fixed_dictionaries({"parent_task_id": st.none() | IDS}),
    st.dictionaries(st.sampled_from(["blocks", "blockedBy", "dependencies"]), st.lists(IDS, max_size=3), min_size=1),
)


@settings(max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.dictionaries(st.integers(1, 4), EDITS, min_size=1), max_size=5))
def test_no_series_of_edits_breaks_the_graph(tmp_path_factory, rounds):
    with open_store(tmp_path_factory.mktemp("project"), "board") as store:
        for name in "ABCD":
            create(store, name)
        for edits in rounds:
            for task_id, fields in edits.items():
                edit(store, task_id, **fields)
            board = adopted(store)
            for task in board.tasks():
                assert sorted(task.blocks) == [other.id for other in board.tasks() if task.id in other.dependencies]
                assert task.blockedBy == tuple(needed for needed in task.dependencies if board.task(needed).open)
                assert task.open_subtasks == sum(subtask.open for subtask in board.subtasks(task.id))
                assert task.inherited_blockers == (board.lineage(task)[0].waits_for if task.parent_task_id else ())
