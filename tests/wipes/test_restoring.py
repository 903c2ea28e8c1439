"""Bringing wiped lines back, and taking that back."""

import pytest

from flybridge.model.errors import ConflictError, NotFoundError
from flybridge.sessions import pieces
from flybridge.upkeep import interrupted
from flybridge.wipes import restores
from tests.support.crews import Member, changed_lines, replace
from tests.support.killing import needs_fork, run_until
from tests.support.projects import commit_all, git, write
from tests.support.wipes import DISCOUNT, SHOP, add_discount, all_wipes, by_script, restore, text_of, wipes

ADDED = [f"+{line}" for line in DISCOUNT.splitlines()]


@pytest.fixture
def wipe(client, ann, bob):
    add_discount(ann)
    by_script(bob, "git checkout -- .")
    [need] = wipes(client)
    return need


def test_what_was_written_since_stays_and_each_line_has_its_first_author(client, ann, bob, shop):
    add_discount(ann)
    ann.edit("shop.py", "sum(items)", "round(sum(items))")
    by_script(bob, "git checkout -- .")
    bob.run("echo 'RATE = 0.2' >> shop.py")
    replace(shop, "def total(items):", "def total(items):  # mine")
    assert restore(client).startswith("Restored 6 lines by ann, in shop.py. `flybridge restore --undo wipe-")
    mine = SHOP.replace("items):", "items):  # mine")
    assert text_of(shop) == mine.replace("sum(items)", "round(sum(items))") + DISCOUNT + "RATE = 0.2\n"
    assert changed_lines(ann.diff.patch) == ["-    return sum(items)", "+    return round(sum(items))", *ADDED]
    assert changed_lines(bob.diff.patch) == ["+RATE = 0.2"]
    bob.undo()
    ann.undo()
    assert text_of(shop) == mine


def test_the_first_author_can_commit_the_restored_lines(client, ann, bob, project):
    add_discount(ann)
    ann.write(None, "new.py", "fresh = True\n")
    ann.finish()
    by_script(bob, "git reset -q --hard && git clean -qf")
    pieces.settle_all(client.store)
    restore(client)
    pieces.settle_all(client.store)
    assert client.board.latest_piece("ann").piece.fate == "uncommitted"
    ann.commit()
    assert git(project, "status", "--porcelain").strip() == ""


def test_both_agents_are_told(client, wipe):
    restore(client)
    [to_ann], [to_bob] = (client.board.inbox(name) for name in ("ann", "bob"))
    assert to_ann.text.startswith(
        "A call of bob removed your uncommitted changes from shop.py. The person put them back."
    )
    assert to_bob.text.startswith("A call of yours removed uncommitted changes of others from shop.py.")


def test_the_wipers_own_lines_stay_discarded(client, ann, bob, shop):
    add_discount(ann)
    bob.edit("shop.py", "def total", "import pdb\ndef total")
    by_script(bob, "git checkout -- .")
    restore(client)
    assert text_of(shop) == SHOP + DISCOUNT


def test_a_restore_can_be_taken_back_and_made_again(client, ann, wipe, shop):
    restores.restore(client.person, wipe.id)
    with pytest.raises(ConflictError, match="restored already"):
        restores.restore(client.person, wipe.id)
    replace(shop, "def total", "# Mine\ndef total")
    restores.take_back(client.person, wipe.id)
    assert (text_of(shop), wipes(client)) == ("# Mine\n" + SHOP, [])
    with pytest.raises(NotFoundError, match="no restore to take back"):
        restores.take_back(client.person, wipe.id)
    restores.restore(client.person, wipe.id)
    assert text_of(shop) == "# Mine\n" + SHOP + DISCOUNT
    ann.undo()
    assert text_of(shop) == "# Mine\n" + SHOP


def test_a_restore_that_later_work_builds_on_is_not_taken_back(client, ann, wipe, shop):
    restore(client)
    ann.edit("shop.py", "/ 100", "/ 100.0")
    with pytest.raises(ConflictError, match=r"Later work builds on the restored lines in shop\.py"):
        restores.take_back(client.person, wipe.id)


def test_lines_that_were_partly_written_again_do_not_come_twice(client, ann, bob, project):
    text = "".join(f"setting_{number} = {number}\n" for number in range(6))
    ann.write(None, "settings.py", text)
    add_discount(ann)
    by_script(bob, "git checkout -- . && git clean -qf")
    ann.write(None, "settings.py", text.replace("setting_2 = 2\n", "") + "debug = False\n")
    add_discount(ann)
    restore(client)
    assert text_of(project / "settings.py") == text + "debug = False\n"
    assert text_of(project / "shop.py") == SHOP + DISCOUNT


def test_a_line_that_was_changed_in_two_ways_keeps_both_and_says_so(client, ann, bob, shop):
    ann.edit("shop.py", "0.2", "0.19")
    by_script(bob, "git checkout -- .")
    bob.edit("shop.py", "0.2", "RATE")
    assert "Check shop.py: the same lines were changed since, and both changes are kept." in restore(client)
    assert text_of(shop).endswith("    return price * 0.19\n    return price * RATE\n")


def test_bytes_modes_links_and_deletions_come_back_exactly(client, project, bob):
    (project / "dos.txt").write_bytes(b"one\r\ntwo")
    commit_all(project)
    bob.run("touch begun")
    (project / "dos.txt").write_bytes(b"one\r\n  two\r\nthree")
    (project / "logo.png").write_bytes(b"\x89PNG\0\1")
    write(project, "deep/er/run.sh", "echo hi\n").chmod(0o700)
    (project / "link").symlink_to("shop.py")
    (project / "cart.py").unlink()

    def tree():
        files = (project / name for name in ("dos.txt", "logo.png", "deep/er/run.sh", "link", "cart.py"))
        return [(file.read_bytes(), file.lstat().st_mode) if file.exists() else None for file in files]

    before = tree()
    by_script(bob, "git checkout -- . && git clean -qfd")
    wiped, [need] = tree(), wipes(client)
    restore(client)
    assert tree() == before
    restores.take_back(client.person, need.id)
    assert tree() == wiped


def test_a_binary_file_that_was_replaced_comes_back_beside_the_new_one(client, project, bob):
    (project / "logo.png").write_bytes(b"\0mine")
    by_script(bob, "rm logo.png")
    (project / "logo.png").write_bytes(b"\0newer")
    assert "logo.restored.png" in restore(client)
    assert [(project / name).read_bytes() for name in ("logo.png", "logo.restored.png")] == [b"\0newer", b"\0mine"]


def test_an_oversized_file_alone_is_named_as_lost(client, project, bob):
    write(project, "dump.sql", "x" * (6 * 1024 * 1024))
    by_script(bob, "mv dump.sql old.sql")
    assert all_wipes(client) == []
    write(project, "new.sql", "y" * (6 * 1024 * 1024))
    by_script(bob, "rm new.sql")
    with pytest.raises(NotFoundError, match=r"Lost, as too large to be stored: new\.sql"):
        restore(client)


def test_a_project_without_a_repository_has_wipes_too(tmp_path):
    from tests.support.clients import Client

    project = write(tmp_path / "plain", "shop.py", SHOP).parent
    with Client(project) as client:
        client.register_agent(name="lead")
        ann, bob = Member(client, "ann"), Member(client, "bob")
        add_discount(ann)
        bob.write(None, "shop.py", "import math\n" + SHOP)
        restore(client)
    assert text_of(project / "shop.py") == "import math\n" + SHOP + DISCOUNT


@needs_fork
@pytest.mark.parametrize("moment", range(0, 24, 3))
def test_a_restore_that_is_killed_happens_wholly_or_not_at_all(client, ann, bob, project, moment):
    add_discount(ann)
    ann.write(None, "new.py", "fresh = True\n")
    by_script(bob, "git checkout -- . && git clean -qf")
    assert wipes(client)
    run_until(moment, project, "restore", counting_from="interrupted")
    interrupted.finish(client.store)
    is_restored = all_wipes(client)[0].wipe.state == "restored"
    found = text_of(project / "shop.py") != SHOP, (project / "new.py").exists(), bool(client.board.inbox("ann"))
    assert found == (is_restored,) * 3
