"""Several tasks in one project: whose files are whose, scope, collisions and the ready queue."""

import pytest

from flybridge.board.agents import presence
from flybridge.changes.diffs import collisions
from tests.support.clients import Client
from tests.support.projects import git, write
from tests.support.work import alerts_of, diff_of, edit_seen, files, finish, start, to_modify, watch


@pytest.fixture
def client(project):
    with Client(project) as client:
        client.register_agent(name="lead")
        yield client


class TestAttribution:
    def test_by_areas(self, project, client):
        one, other = start(client, "ann", areas=["api"]), start(client, "bob", areas=["web/"])
        for path in ("api/a.py", "web/b.ts", "c.md"):
            write(project, path, f"{path}\n")
        for task, own in ((one, "api/a.py"), (other, "web/b.ts")):
            reply = finish(client, task)
            assert reply["files_changed"] == files(sorted([own, "c.md"]))
            assert reply["verification"]["shared_files"] == ["c.md"]

    def test_tasks_one_after_another_share_nothing(self, project, client):
        for agent in ("ann", "bob"):
            task = start(client, agent)
            write(project, "a.py", agent)
            assert finish(client, task)["verification"]["warnings"] == []

    def test_a_file_changed_after_another_task_finished_is_not_that_tasks(self, project, client):
        write(project, "api/a.py", "there before\n")
        one, other = start(client, "ann", areas=["api"]), start(client, "bob", areas=["web"])
        finish(client, other)
        write(project, "web/b.ts", "by ann\n")
        verification = finish(client, one)["verification"]
        assert (verification["unexpected_files"], verification["shared_files"]) == (["web/b.ts"], [])

    @pytest.mark.parametrize("status", ["pending", "blocked", "cancelled"])
    def test_a_task_that_was_put_down_meanwhile_keeps_its_files(self, project, client, status):
        one, other = start(client, "ann", areas=["api"]), start(client, "bob", areas=["web"])
        write(project, "web/b.ts", "by bob\n")
        client.update_task(task_id=other, status=status, reason="later", agent="bob")
        assert finish(client, one)["files_changed"] == files()

    def test_a_clock_that_is_set_back_changes_nothing(self, project, client):
        earlier = start(client, "bob", areas=["a.py"])
        write(project, "a.py", "bob\n")
        finish(client, earlier)
        client.store.log.skew = -60.0
        one, other = start(client, "ann", areas=["a.py"]), start(client, "bob", areas=["b.py"])
        client.store.log.skew = -120.0
        write(project, "a.py", "ann\n")
        write(project, "b.py", "bob again\n")
        assert finish(client, other)["files_changed"] == files(["b.py"])
        reply = finish(client, one)
        assert (reply["files_changed"], reply["verification"]["shared_files"]) == (files(modified=["a.py"]), [])

    def test_a_parent_says_that_a_subtasks_patch_is_lost(self, project, client, tmp_path):
        git(project, "worktree", "add", "-q", str(tmp_path / "side"))
        [parent] = client.add("Parent")
        client.execute_task(task_id=parent)
        subtask = start(client, parent_task_id=parent, worktree="../side")
        write(tmp_path / "side", "b.py", "b\n")
        finish(client, subtask)
        client.store.folder.patch_file(subtask).unlink()
        assert f"subtask #{subtask} is missing" in diff_of(client, parent).changes.unavailable
        write(project, "a.py", "a\n")
        assert f"subtask #{subtask} is missing" in finish(client, parent)["verification"]["warnings"][0]

    def test_a_takeover_keeps_the_first_snapshot(self, project, client):
        task = start(client, "ann")
        write(project, "a.py", "by ann\n")
        presence.end(client.person, "ann")
        briefing = client.execute_task(agent="bob")
        assert briefing["so_far"]["files_changed"] == files(["a.py"])
        write(project, "b.py", "by bob\n")
        assert finish(client, task)["files_changed"] == files(["a.py", "b.py"])

    def test_a_parents_diff_includes_its_subtasks_wherever_they_ran(self, project, client, tmp_path):
        git(project, "worktree", "add", "-q", str(tmp_path / "side"))
        [parent] = client.add("Parent")
        for path, top, place in (("a.py", project, {}), ("b.py", tmp_path / "side", {"worktree": "../side"})):
            subtask = start(client, parent_task_id=parent, **place)
            write(top, path, f"{path}\n")
            finish(client, subtask)
            unrelated = start(client, "bob")
            write(project, f"unrelated {path}", "other\n")
            finish(client, unrelated)
        client.execute_task(task_id=parent)
        write(project, "c.py", "by the parent\n")
        assert sorted(finish(client, parent)["files_changed"]["added"]) == ["a.py", "b.py", "c.py"]
        assert "+b.py" in diff_of(client, parent).patch


class TestScope:
    def test_a_mismatch_warns_the_agent_and_the_person_and_does_not_refuse(self, project, client):
        task = start(client, areas=["auth"])
        write(project, "src/auth/x.py", "x\n")
        write(project, "author.md", "y\n")
        reply = finish(client, task)
        assert reply["status"] == "completed"
        assert reply["verification"]["scope_match"] is False
        assert reply["verification"]["unexpected_files"] == ["author.md"]
        assert "author.md" in alerts_of(client, "scope")[0].text

    @pytest.mark.parametrize("areas", [[], [" "]])
    def test_no_areas_means_no_check(self, project, client, areas):
        task = start(client, areas=areas)
        write(project, "anything.py", "x\n")
        assert finish(client, task)["verification"]["scope_match"] is True

    def test_files_to_modify_count_as_areas_however_their_paths_are_written(self, project, client):
        related = [*to_modify("./a.py", project / "b.py", "src\\c.py"), {"path": "d.py", "type": "REFERENCE"}]
        [task] = client.add({"name": "Edit", "related_files": related, "areas": [f"{project}/docs/"]})
        client.execute_task(task_id=task)
        for path in ("a.py", "b.py", "src/c.py", "d.py", "docs/e.md"):
            write(project, path, f"{path}\n")
        assert finish(client, task)["verification"]["unexpected_files"] == ["d.py"]


class TestCollisions:
    def assert_flagged_once(self, client, path):
        [event] = client.events("files.collided")
        assert event.data["paths"] == [path]
        assert path in alerts_of(client, "collision")[0].text
        for agent in ("ann", "bob"):
            mail = client.board.inbox(agent, ("queued", "delivered"))
            assert len([message for message in mail if f"both touch {path}" in message.text]) == 1

    def test_two_tasks_that_name_one_file(self, project, client):
        client.add({"name": "A", "related_files": to_modify("c.py")})
        client.add({"name": "B", "related_files": to_modify(project / "c.py", "b.py")})
        client.execute_task(task_id=1, agent="ann")
        assert "both touch c.py" in client.execute_task(task_id=2, agent="bob").mail
        collisions.flag_edited(client.store)
        self.assert_flagged_once(client, "c.py")

    def test_two_agents_seen_editing_one_file(self, client):
        start(client, "ann")
        other = start(client, "bob")
        watch(client, "ann", "bob")
        edit_seen(client, "ann", "c.py")
        collisions.flag_edited(client.store)
        assert not alerts_of(client, "collision")
        edit_seen(client, "bob", "c.py", "again\n")
        collisions.flag_edited(client.store)
        collisions.flag_edited(client.store)
        self.assert_flagged_once(client, "c.py")
        finish(client, other)
        assert not alerts_of(client, "collision")

    def test_an_agent_seen_editing_a_file_that_another_task_named(self, client):
        one, _ = start(client, "ann"), start(client, "bob")
        client.update_task_files(task_id=one, related_files=to_modify("c.py"), agent="ann")
        edit_seen(client, "bob", "c.py")
        collisions.flag_edited(client.store)
        self.assert_flagged_once(client, "c.py")

    def test_without_hooks_a_changed_file_in_the_areas_of_both(self, project, client):
        one, _ = start(client, "ann", areas=["*.py"]), start(client, "bob", areas=["c"])
        write(project, "c.py", "c\n")
        finish(client, one)
        self.assert_flagged_once(client, "c.py")

    def test_an_isolated_task_collides_with_none(self, client):
        client.add(*({"name": name, "related_files": to_modify("c.py")} for name in "AB"))
        client.execute_task(agent="ann")
        client.execute_task(agent="bob", isolate=True)
        collisions.flag_edited(client.store)
        assert not client.events("files.collided")


class TestReadyQueue:
    def next_for(self, client, agent):
        return client.execute_task(agent=agent)["task"]["subject"]

    def test_prefers_work_that_does_not_overlap(self, client):
        start(client, "ann", areas=["src/auth/"])
        edit_seen(client, "ann", "docs/guide.md")
        client.add(
            {"name": "In her areas", "areas": ["auth"]},
            {"name": "On a file she edited", "areas": ["docs/"]},
            {"name": "Clear", "areas": ["billing"]},
        )
        assert self.next_for(client, "bob") == "Clear"
        assert self.next_for(client, "cy") == "In her areas"

    def test_the_whole_order(self, client):
        abandoned = start(client, "gone")
        presence.end(client.person, "gone")
        start(client, "ann", areas=["auth"])
        client.register_agent(name="bob")
        *_, assigned = client.add(
            "Plain",
            "Longest chain",
            {"name": "Waiting", "dependencies": ["Longest chain"]},
            {"name": "Urgent", "priority": 0, "areas": ["auth"]},
            {"name": "Assigned", "priority": 4},
        )
        client.update_task(task_id=assigned, owner="bob")
        order = [self.next_for(client, "bob") for _ in range(5)]
        assert order == ["Assigned", client.board.task(abandoned).subject, "Urgent", "Longest chain", "Plain"]
        reply = client.execute_task(agent="bob")
        assert reply["task_id"] is None
        assert "1 waiting for other tasks" in reply["reason"]

    def test_passes_over_any_number_of_tasks_promised_to_others(self, client):
        client.register_agent(name="ann")
        for task in client.add(*(f"Promised {number}" for number in range(20))):
            client.update_task(task_id=task, owner="ann")
        client.add("Free")
        assert self.next_for(client, "bob") == "Free"
