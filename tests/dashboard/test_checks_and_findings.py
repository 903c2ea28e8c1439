"""The keys that run checks and send findings, and the dialogs that stop at a secret."""

import pytest

from tests.evidence.conftest import TEST_FILE, api, client, join
from tests.support.dashboards import NARROW, dashboard
from tests.support.projects import git, write
from tests.support.secrets import KEY
from tests.support.work import finish, start, trust_settings, worktree_of

__all__ = ["api", "client", "join"]
pytestmark = pytest.mark.anyio
GUTTED = TEST_FILE.replace("assert total([]) == 0", "assert True")
CHECK = '[checks.tests]\nrun = "grep -q sum cart.py || { echo no sum there; exit 1; }"\n'


async def warned(shown, words):
    await shown.until(lambda: any(words in warning for warning in shown.warnings))


def mail_of(client, name):
    return [message.text for message in client.board.inbox(name) if message.sender == "human"]


@pytest.mark.parametrize("keys", [(), ("l", "j"), ("2",)], ids=["piece", "turn", "agent"])
async def test_checks_renew_the_evidence_of_a_piece_of_work(api, client, keys):
    api.stop()
    trust_settings(client, CHECK)
    async with dashboard(client) as shown:
        await shown.see("tests not run", "R checks")
        await shown.press(*keys, "R")
        await shown.see("1 of 1 checks passed", "#5001: tests passed.", "✔ #5001")


async def test_checks_say_what_is_missing_and_only_approved_ones_run(api, client, project):
    async with dashboard(client) as shown:
        await shown.press("R")
        await warned(shown, "Name one in flybridge.toml, as [checks.tests] with run =")
        write(project, "flybridge.toml", '[checks.tests]\nrun = "touch ran"\n')
        await shown.press("R")
        await warned(shown, "Check tests is not approved. `flybridge trust`")
    assert not (project / "ran").exists()


async def test_a_failed_check_shows_its_output_and_goes_to_the_author_as_a_finding(api, client):
    api.write("cart.py", "def total(prices):\n    return 1\n")
    trust_settings(client, CHECK)
    async with dashboard(client) as shown:
        await shown.press("R")
        await warned(shown, "Check tests failed with exit 1.\nno sum there")
        await shown.see("#5001: tests failed.")
        await shown.press("x")
        await shown.see("To api: tests failed")
        await shown.press("enter")
        await shown.until(lambda: mail_of(client, "api"))
    assert "That check runs: grep -q sum cart.py" in mail_of(client, "api")[0]


async def test_the_checks_of_a_declared_task_are_in_the_menu(client, project):
    trust_settings(client, '[checks.tests]\nrun = "true"\nrequired = true\n')
    start(client)
    write(project, "a.py", "x = 1\n")
    async with dashboard(client) as shown:
        await shown.press("R")
        await shown.see("The checks of #1")
        await shown.press("enter")
        await shown.see("1 of 1 checks passed")
    assert client.board.task(1).status == "in_progress"


async def test_a_finding_is_chosen_seen_whole_and_edited_before_it_goes(api, join, client):
    api.write("tests/test_cart.py", GUTTED)
    api.passes()
    api.stop()
    join("db").write("schema.py", "tables = []\n")
    async with dashboard(client, NARROW) as shown:
        await shown.select(5001)
        await shown.press("x")
        await shown.see("Send which finding", "tests stale", "weakened test")
        await shown.press("down", "enter")
        await shown.see("and then db changed 1 file: schema.py", "Run the tests again")
        await shown.press("escape", "5", "L", "k")
        await shown.press("x")
        await shown.see("tests/test_cart.py:6: gutted an assertion: assert True", "Put the test back", " change. ")
        assert mail_of(client, "api") == []
        await shown.type(" Today.")
        await shown.press("enter")
        await shown.until(lambda: mail_of(client, "api"))
    assert mail_of(client, "api") == [
        "tests/test_cart.py:6: gutted an assertion: assert True\n"
        "Put the test back as it was and make it pass, or say why it had to change. Today."
    ]


async def test_a_sub_agents_finding_goes_to_it_and_once_it_has_finished_to_its_parent(api, client):
    api.session.start("id-helper")
    api.session.write("id-helper", "tests/test_cart.py", GUTTED)
    async with dashboard(client) as shown:
        await shown.select(5001)
        await shown.press("x")
        await shown.see("To helper: weakened test")
        await shown.press("escape")
        api.session.fire("SubagentStop", "id-helper", last_assistant_message="Done.")
        await shown.press("x")
        await shown.see("To api: weakened test", "your sub-agent helper, which has finished")
        await shown.press("enter")
        await shown.until(lambda: mail_of(client, "api"))
        api.session.fire("SessionEnd", reason="other")
        await shown.press("x")
        await warned(shown, "helper is gone, so nobody would read a finding.")


async def test_work_without_a_finding_says_so(api, client):
    api.passes()
    async with dashboard(client) as shown:
        await shown.press("x")
        await warned(shown, "#5001 has no flag, and no failed or stale tests.")


async def test_the_commit_dialog_stops_at_a_secret_until_the_person_says_otherwise(api, client, project):
    api.write("settings.py", f'KEY = "{KEY}"\n')
    api.stop()
    head = git(project, "rev-parse", "HEAD")
    async with dashboard(client, NARROW) as shown:
        for way_out in ("enter", "escape"):
            await shown.press("S")
            await shown.see("A secret in the lines", "settings.py:1", "Stop here")
            assert KEY not in shown.text
            await shown.press(way_out)
            await shown.until(lambda: not shown.app.order.is_busy)
            assert git(project, "rev-parse", "HEAD") == head
        await shown.press("S")
        await shown.see("Commit them all the same")
        await shown.press("down", "enter")
        await shown.see("Commit #5001", "enter commit")
        await shown.press("enter")
        await shown.until(lambda: not shown.app.order.is_busy)
    assert KEY in git(project, "show", "HEAD:settings.py")


async def test_the_merge_dialog_stops_at_a_secret_until_the_person_says_otherwise(client, project):
    write(worktree_of(client, start(client, isolate=True)), "settings.py", f'KEY = "{KEY}"\n')
    finish(client, 1)
    async with dashboard(client, NARROW) as shown:
        for keys, is_merged in ((["enter"], False), (["escape"], False), (["down", "enter"], True)):
            await shown.press("a")
            await shown.see("y yes")
            await shown.press("y")
            await shown.see("A secret in the lines", "settings.py:1", "Merge them all the same")
            assert KEY not in shown.text
            await shown.press(*keys)
            await shown.until(lambda: not shown.app.order.is_busy)
            assert (project / "settings.py").exists() == is_merged
            assert client.board.task(1).awaits_merge != is_merged
    assert KEY in git(project, "show", "HEAD:settings.py")


async def test_on_observed_work_a_plan_that_waits_is_still_offered(api, client):
    trust_settings(client, CHECK)
    async with dashboard(client) as shown:
        await shown.see("R checks")
        client.add("Make jam")
        await shown.see("Make jam")
        await shown.press("R")
        await shown.see("The checks of #5001")
    assert client.events("check.passed", "check.failed") == []
