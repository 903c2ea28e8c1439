"""Wipes and restores in the unkind world. A restore keeps what was written since, and can be taken back exactly."""

from collections import Counter

from flybridge.model.errors import ConflictError, GitError, NotFoundError
from flybridge.upkeep import interrupted
from flybridge.wipes import restores
from tests.changes.lines.unkind_world import lines_in
from tests.support.killing import run_until
from tests.support.wipes import all_wipes, by_script


def state_of(world, wipe):
    return restores.wipe_named(world.client.store, restores.name_of(wipe)).wipe.state


def try_a_restore(world):
    client, before = world.client, world.tree()
    if not (gone := [alert for alert in all_wipes(client) if alert.wipe.state == "gone"]):
        return
    wipe = world.random.choice(gone)
    world.story.append(f"restore: {wipe.text}")
    try:
        if world.random.random() < 0.25:
            arguments = ("restore", restores.name_of(wipe))
            run_until(world.random.randint(0, 25), world.root, *arguments, counting_from="interrupted")
            interrupted.finish(client.store)
        else:
            world.story.append(restores.restore(client.person, wipe.id))
    except (ConflictError, NotFoundError, GitError) as refusal:
        world.story.append(f"refused: {refusal}")
    after = world.tree()
    if state_of(world, wipe) != "restored":
        assert after == before
        return
    assert {*(lines_in(before) - lines_in(after)), *(lines_in(after) - lines_in(before))} <= world.ever_removed
    if world.random.random() < 0.4:
        world.story.append("take the restore back")
        restores.take_back(client.person, wipe.id)
        assert world.tree() == before


def restore_a_quiet_wipe(world):
    """Caution must not hide a plain wipe. All of it comes back, and its lines have their authors again."""
    client, (writer, wiper, later) = world.client, world.members
    world.do("git merge --abort; git rebase --abort; git cherry-pick --abort; git add -A; git commit -qm quiet")
    for member in world.members:
        member.finish()
        member.prompt()
    start, known = world.tree(), len(all_wipes(client))
    for _ in range(3):
        deed = world.edit(writer.name)
        world.story.append(f"a quiet call of {writer.name}: {deed.arguments}")
        with writer.calling(deed.tool, **deed.arguments):
            world.do(deed.effect)
    writer.finish()
    written = world.tree()
    (world.root / "mine.txt").write_text("person 0.\n", encoding="utf-8")
    before = world.tree()
    by_script(wiper, "git checkout -- .; git clean -fd")
    world.story += [alert.text for alert in all_wipes(client)[known:]]
    [wipe] = all_wipes(client)[known:]
    assert wipe.open
    added, path = Counter(), world.some_file()
    if world.random.random() < 0.6:
        world.story.append(f"a later line in {path}")
        later.run(f"echo 'later 0.' >> {path}")
        added["later 0."] = 1
    world.story.append(restores.restore(client.person, wipe.id))
    assert lines_in(world.tree()) == lines_in(before) + added
    if not added:
        assert world.tree().items() >= before.items() - start.items()  # git may give other files new line endings
    if written != start:
        writer.undo()
        assert lines_in(world.tree()) == lines_in(start) + added + Counter(["person 0."])
