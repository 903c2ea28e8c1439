"""The benchmark's player makes a transcript's edits through the real hook, and runs none of its commands."""

import json

from tests.bench.real_sessions.player import Player
from tests.sessions.transcripts.lines import Claude


def test_a_played_session_leaves_its_edits_as_an_observed_task(tmp_path):
    written = Claude(tmp_path / "recorded.jsonl", "some-model")
    written.add(type="user", sessionId="s", cwd="/home/ada/shop", message={"content": "Round cart totals to cents"})
    written.use("Edit", file_path="/home/ada/shop/cart.py", old_string="sum(x)\n", new_string="round(sum(x), 2)\n")
    written.use("Write", file_path=str(tmp_path / "outside.txt"), content="no")
    written.run("touch ran.txt && pytest", "2 passed in 0.10s")
    written.say("They are rounded.")

    player = Player(written.path, tmp_path / "home")
    player.set_up()
    player.play()

    [piece, task] = json.loads(player.run("flybridge", "list", "--observed", "--json"))
    assert (task["subject"], task["status"]) == ("Round cart totals to cents", "completed")
    assert (piece["subject"], piece["id"]) == (task["subject"], task["parent_task_id"])
    assert "-sum(x)\n+round(sum(x), 2)" in player.run("flybridge", "diff", str(task["id"]))
    assert "pytest passed: 2 passed" in player.run("flybridge", "log")
    assert not (tmp_path / "outside.txt").exists()
    assert not (player.project / "ran.txt").exists()
