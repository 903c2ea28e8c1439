"""`forget` leaves no byte of what it erases, no damage, and no mark in the person's code."""

import json
import shutil
from itertools import count

import pytest

from flybridge.board import messages
from flybridge.board.task_state import hand_edits
from flybridge.model.errors import FlybridgeError, InvalidError
from flybridge.store.live import signals
from flybridge.store.user.user_data import data_folder
from flybridge.upkeep import interrupted, repair
from flybridge.upkeep.forget import erasures, forget
from tests.support.boards import assert_whole, contents
from tests.support.clients import Client
from tests.support.crews import Member
from tests.support.dashboards import dashboard
from tests.support.killing import KILLED, needs_fork, run_until
from tests.support.projects import commit_all, write
from tests.support.secrets import KEY, PRIVATE_KEY, places_with
from tests.support.servers import Server, eventually, flybridge
from tests.support.work import diff_of, finish, start

PASSWORD = "Zebracorn4tea"  # of no known shape, so nothing masks it


def spread(client, text=PASSWORD):
    """Return the session whose turn put the text into every kind of place."""
    board = client.store.folder.path
    client.add("Unrelated")
    ann = Member(client, "ann", first_prompt=f"{text} opens the staging database")
    ann.write(None, "settings.py", f'PASSWORD = """{text}"""\n')
    messages.send(client.person, ann.agent.name, f"About #{ann.task.id} - is {text} still right?")
    ann.call(None, "TodoWrite", todos=[{"content": f"Log in with {text}", "status": "pending"}])
    ann.finish(f"The settings now have **{text}** in them.")
    whole = client.store.folder.task_file(ann.task.id).read_text(encoding="utf-8")
    write(board, f"task_{ann.task.id}.json", whole[:-9])
    hand_edits.adopt_all(client.store)
    client.store.back_up()
    with (board / "log/000001.jsonl").open("ab") as log:
        log.write(b"damage\n")
    repair.repair(client.store)
    client.store.back_up()
    return ann


def erase(client, text=None, task_id=None):
    store = client.store
    erasure = (
        erasures.of_text(store, text) if text else erasures.of_task(store, erasures.task_named(store, str(task_id)))
    )
    forget.forget(client.person, erasure)


@pytest.fixture
def client(project):
    with Client(project) as connected:
        yield connected


@pytest.fixture
def ann(client):
    client.add("First")
    return Member(client, "ann")


def assert_gone(client, text=PASSWORD):
    assert places_with(text, client.store.folder.path) == []
    assert_whole(client.store)
    client.store.back_up()
    assert places_with(text, client.store.folder.path) == []


class TestText:
    @pytest.mark.parametrize(
        "text", [PASSWORD, 'p"a\\ss wörd 密码 Zebracorn', "Zebracorn's first line\nand its second"]
    )
    def test_it_goes_from_every_byte(self, client, project, text):
        session = spread(client, text)
        kinds = {
            file.relative_to(project / ".flybridge").parts[0]
            for file in places_with("zebracorn", project / ".flybridge")
            if project in file.parents
        }
        assert kinds >= {"log", "cache", "diffs", "damaged", "activity", "snapshots", "agents"}
        erase(client, text)
        if "\n" in text:
            erase(client, text.splitlines()[0])  # which is all that is kept of a prompt
        assert_gone(client, "zebracorn")
        assert client.board.task(1).subject == "Unrelated"
        assert session.task.summary == "The settings now have **[erased]** in them."

    def test_the_command_shows_its_extent_and_names_what_it_cannot_reach(self, client, project):
        spread(client)
        before = contents(project / ".flybridge/log")
        preview = flybridge(project, "forget", "--text", input=f"\ufeff{PASSWORD}\r\n", exit_code=1)
        assert contents(project / ".flybridge/log") == before
        assert "Give --yes" in preview.stderr
        said = flybridge(project, "forget", "--text", "--yes", input=PASSWORD).stdout
        for words in (
            "backups",
            "#1001 can then no longer be undone",
            "still stands in settings.py",
            "transcripts",
            "open session",
        ):
            assert words in said
        assert PASSWORD not in said
        assert_gone(client)
        assert "Nothing that Flybridge has stored" in flybridge(project, "forget", "--text", input=PASSWORD).stdout

    @pytest.mark.parametrize("text", ["short", "completed", "in_progress", "task.created", "[erased]", "created_at"])
    def test_what_is_too_short_or_a_part_of_the_board_is_refused(self, client, text):
        client.add("Jam")
        with pytest.raises(InvalidError):
            erase(client, text)

    def test_digits_are_erased_from_text_and_not_from_times(self, client):
        client.add("Jam")
        digits = str(client.board.task(1).created_at)[:8]
        client.add(f"The code is {digits}")
        erase(client, digits)
        assert client.board.task(2).subject == "The code is [erased]"
        assert_whole(client.store)

    def test_the_start_of_a_text_that_was_cut_short_goes_too(self, client):
        client.add("Jam")
        Member(client, "ann").fire("UserPromptSubmit", prompt=f"{'Mind that. ' * 13}{PASSWORD}-and-a-long-tail")
        erase(client, f"{PASSWORD}-and-a-long-tail")
        assert_gone(client)

    def test_no_undo_writes_the_mark_into_the_code_and_other_work_is_still_undone(self, client, project, ann):
        settings = write(project, "settings.py", f"PASSWORD = '{PASSWORD}'\nDEBUG = 0\n")
        commit_all(project)
        ann.edit("settings.py", f"'{PASSWORD}'", "env()")
        ann.finish()
        bob = Member(client, "bob")
        bob.edit("README.md", "Shop", "Store")
        bob.finish()
        erase(client, PASSWORD)
        with pytest.raises(FlybridgeError, match="a secret was taken out"):
            ann.undo("take")
        assert settings.read_bytes() == b"PASSWORD = env()\nDEBUG = 0\n"
        bob.undo()
        ann.prompt()
        ann.edit("settings.py", "DEBUG = 0", "DEBUG = 1")
        ann.undo()
        assert (settings.read_bytes(), (project / "README.md").read_bytes()) == (
            b"PASSWORD = env()\nDEBUG = 0\n",
            b"# Shop\n",
        )
        assert_gone(client)

    def test_a_private_key_goes_from_a_patch_in_which_each_line_has_a_sign(self, client, project, ann):
        ann.write(None, "id.pem", f"{PRIVATE_KEY}\n")
        ann.finish()
        erase(client, PRIVATE_KEY)
        assert_gone(client, "MIIBq7Lm")

    def test_a_running_turn_goes_on_and_ends(self, client, project, ann):
        write(project, "notes.txt", f"{PASSWORD}\n")
        ann.edit("README.md", "Shop", "Store")
        erase(client, PASSWORD)
        (project / "notes.txt").unlink()
        ann.finish()
        assert ann.task.status == "completed"
        assert_gone(client)


class TestTask:
    def test_its_text_and_its_patches_go_from_every_byte(self, client, project):
        session = spread(client)
        erase(client, task_id=1001)
        assert_gone(client)
        assert (session.task.subject, session.task.status) == ("[erased]", "completed")
        assert "was erased" in diff_of(client, 1001).changes.unavailable
        assert PASSWORD in (project / "settings.py").read_text(encoding="utf-8")

    def test_a_declared_one_that_was_deleted_goes_with_all_that_it_ever_said(self, client, project):
        client.add({"name": f"Try {PASSWORD}", "description": PASSWORD}, f"Try {PASSWORD[:4]}")
        client.update_task(task_id=1, description="Changed")
        client.execute_task(task_id=1, agent="ann")
        client.log_decision(task_id=1, category="other", question=PASSWORD, chosen="Yes", reasoning="So", agent="ann")
        write(project, "a.py", f"{PASSWORD} = 1\n")
        finish(client, 1, outcome={"summary": PASSWORD, "achievements": [PASSWORD]})
        client.person.commit(lambda tx: tx.update(tx.task(1), removed_in=tx.history.last_seq))
        erase(client, task_id=1)
        assert_gone(client)
        assert client.board.task(2).subject == "Try Zebr"

    def test_another_task_with_the_same_words_keeps_them(self, client, ann):
        for text in ("Store", "Market"):
            ann.fire("UserPromptSubmit", prompt="Give the shop a better name, please")
            ann.write(None, f"{text}.md", f"The {text} of ours\n")
            ann.finish("It has a better name now, I hope.")
        erase(client, task_id=1001)
        assert (ann.task.subject, ann.task.summary) == (
            "Give the shop a better name, please",
            "It has a better name now, I hope.",
        )
        ann.undo()

    def test_a_key_in_its_patch_also_goes_from_the_patch_that_removed_it(self, client, project):
        for content in (f"KEY = '{KEY}'\n", "KEY = env()\n"):
            task_id = start(client)
            write(project, "keys.py", content)
            finish(client, task_id)
        erase(client, task_id=1)
        assert_gone(client, KEY)
        assert [file.masked for file in diff_of(client, 2).files] == [True]

    def test_one_that_is_pending_is_handed_to_nobody(self, client):
        client.add(f"Try {PASSWORD}")
        erase(client, task_id=1)
        assert client.board.task(1).status == "blocked"

    def test_the_backup_of_an_earlier_board_keeps_its_own_task_of_that_id(self, client, project):
        client.add("An earlier task")
        client.close()
        shutil.rmtree(project / ".flybridge")
        with Client(project) as later:
            repair.start_again(later.store)
            later.add(f"Try {PASSWORD}")
            later.store.back_up()
            erase(later, task_id=1)
            assert_gone(later)
        assert places_with("An earlier task")


def test_a_to_do_that_its_host_sends_again_stays_erased(client, ann):
    for status in ("pending", "in_progress"):
        ann.call(None, "TodoWrite", todos=[{"content": f"Log in with {PASSWORD}", "status": status}])
        if status == "pending":
            erase(client, PASSWORD)
    assert [(task.subject, task.status) for task in client.board.todos(ann.id)] == [("Log in with [erased]", status)]
    assert_gone(client)


@pytest.mark.parametrize(
    "upheaval", [lambda client: erase(client, PASSWORD), lambda client: repair.repair(client.store)]
)
def test_a_hook_that_waits_to_wake_a_session_goes_on_waiting(client, ann, upheaval):
    client.add(PASSWORD)
    ann.finish()
    board = str(client.store.folder.path)
    watch = signals.start_watch(board, ann.id)
    upheaval(client)
    assert signals.current_watch(board, ann.id) == watch


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_an_open_dashboard_shows_it_no_longer(client, anyio_backend):
    spread(client)
    async with dashboard(client) as shown:
        await shown.select(1001)
        await shown.see(f"{PASSWORD} opens", "PASSWORD =")
        erase(client, PASSWORD)
        await shown.until(lambda: "zebracorn" not in shown.text.lower())
        await shown.see("[erased] opens")


def test_running_servers_go_on_and_bring_nothing_back(client, project):
    spread(client)
    with Server(project) as one, Server(project) as other:
        assert PASSWORD in json.dumps(one.get_task_detail(task_id=1001))
        other.execute_task(task_id=1, agent="bob")
        (project / "settings.py").unlink()
        flybridge(project, "forget", "--text", "--yes", input=PASSWORD)
        assert PASSWORD not in json.dumps(one.get_task_detail(task_id=1001))
        other.complete_task(task_id=1, agent="bob")
        eventually(lambda: client.board.task(1).status == "completed")
    assert_gone(client)


@needs_fork
def test_a_kill_at_any_step_leaves_all_or_nothing_erased(client, project, tmp_path):
    spread(client)
    client.close()
    places = {project / ".flybridge": tmp_path / "board", data_folder(): tmp_path / "data"}
    for place, copy in places.items():
        shutil.copytree(place, copy)
    outcomes = set()
    for step in count(0, 2):
        exit_code = run_until(step, project, "forget", 1001, "--yes", counting_from="erasing")
        with Client(project) as after:
            interrupted.finish(after.store)
            assert_whole(after.store)
            outcomes.add(is_erased := bool(after.events("board.erased")))
            if is_erased:
                assert_gone(after)
            else:
                assert PASSWORD in after.board.task(1001).subject
            assert not after.store.folder.erasing.exists()
        if exit_code != KILLED:
            break
        for place, copy in places.items():
            shutil.rmtree(place)
            shutil.copytree(copy, place)
    assert (exit_code, outcomes) == (0, {False, True})
