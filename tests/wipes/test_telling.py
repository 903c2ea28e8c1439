"""Who is told what of a wipe: nothing that the person has allowed, no collision, and each owner only its own files."""

import subprocess

import pytest

from flybridge.changes.diffs import collisions
from flybridge.wipes import restores
from tests.support.projects import write
from tests.support.prompt_servers import held, open_desk
from tests.support.sessions import answer_of
from tests.support.wipes import DISCOUNT, SHOP, add_discount, all_wipes, by_script, restore, script_for, text_of, wipes


def run_with_a_yes(member, command, meanwhile=lambda: None):
    """Run a command that the guard asks about, and that the person allows in a dashboard."""
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "asked"}
    with open_desk(member.client.store) as desk:
        hook = member.begin("PreToolUse", None, **call)
        [request] = held(desk)
        meanwhile()
        desk.allow(request)
        assert answer_of(hook) == {}
    subprocess.run(command, shell=True, cwd=member.project, check=True, capture_output=True)
    member.fire("PostToolBatch", tool_calls=[call | {"tool_response": ""}])


def test_what_the_person_allowed_stays_out_of_the_queue_and_can_be_restored(client, ann, bob, project, shop):
    add_discount(ann)
    write(project, "cart.py", "items = [1]\n")
    run_with_a_yes(bob, "git checkout -- .")
    [alert] = all_wipes(client)
    assert wipes(client) == []
    assert alert.text.endswith("You had allowed that.")
    restores.restore(client.person, alert.id)
    assert text_of(shop) == SHOP + DISCOUNT


def test_an_allowed_command_that_loses_a_file_which_the_question_left_out_is_queued(client, ann, bob, project):
    add_discount(ann)
    write(project, "cart.py", "items = [1]\n")
    run_with_a_yes(bob, f"git checkout -- shop.py && {script_for(project, 'git checkout -- cart.py')}")
    assert len(wipes(client)) == 1


def test_an_allowed_command_that_loses_lines_written_since_the_question_is_queued(client, ann, bob):
    add_discount(ann)
    run_with_a_yes(bob, "git checkout -- .", lambda: ann.edit("shop.py", "sum(items)", "round(sum(items))"))
    assert len(wipes(client)) == 1


def collisions_on(client):
    collisions.flag_edited(client.store)
    return [alert.text for alert in client.board.alerts() if alert.kind == "collision"]


@pytest.mark.parametrize("commands", ["git checkout -- . && git clean -qf", "rm shop.py new.py"])
def test_a_wipe_is_no_collision_until_the_wiper_works_on_the_file(client, ann, bob, commands):
    ann.run("echo '# by ann' | tee -a shop.py > new.py")
    bob.write(None, "own.py", "mine = True\n")
    by_script(bob, commands)
    assert collisions_on(client) == []
    restore(client)
    assert collisions_on(client) == []
    bob.edit("shop.py", "sum(items)", "round(sum(items))")
    [text] = collisions_on(client)
    assert text.endswith("both touch shop.py.")


def test_an_owner_is_told_only_of_the_files_that_held_its_changes(client, ann, bob, project):
    add_discount(ann)
    write(project, "cart.py", "items = [1]\n")
    by_script(bob, "git checkout -- .")
    restore(client)
    [to_ann] = client.board.inbox("ann")
    assert to_ann.text.startswith("A call of bob removed your uncommitted changes from shop.py. ")
