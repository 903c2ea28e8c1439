"""`status --all` and `status --short`."""

import json
import shutil

from tests.dashboard import fleet
from tests.support.clients import Clock
from tests.support.projects import make_repository
from tests.support.servers import flybridge


def started(folder):
    flybridge(project := make_repository(folder), "add", "A task")
    return project


def listed(folder):
    return {one["project"]: one for one in json.loads(flybridge(folder, "status", "--all", "--json").stdout)}


def test_every_project_is_printed_with_one_queue(tmp_path, scratch_home):
    projects = fleet.set_fleet(tmp_path, clock := Clock())
    fleet.keep_waiting(projects, clock)
    printed = flybridge(scratch_home, "status", "--all").stdout
    assert printed.startswith("10 projects, 50 agents, $6.64 today\n")
    assert (
        "infra          1 needs you · 4 working, 1 waiting · 5/14 done · $0.85 today · since you looked: 1 finished\n"
        in printed
    )
    queue = [line.split(":")[0].strip() for line in printed.partition("Needs you\n")[2].splitlines()]
    assert queue == ["infra", "search", "checkout", "mobile-app", "catalog"]
    assert len(listed(scratch_home)["infra"]["agents"]) == 5
    assert flybridge(scratch_home, "status", "--all", "--short").stdout.startswith("5 need you · 4")
    assert (
        flybridge(projects["infra"], "status", "--short").stdout == "1 needs you · 4 working · 1 waiting · 5/14 done\n"
    )


def test_a_board_in_trouble_is_named_among_the_others(tmp_path, scratch_home):
    moved, cleaned, newer, _ = (started(tmp_path / name) for name in ("moved", "cleaned", "newer", "sound"))
    moved.rename(tmp_path / "elsewhere")
    shutil.rmtree(cleaned / ".flybridge")
    (newer / ".flybridge" / "board.json").write_text('{"format": 99}', encoding="utf-8")
    found = listed(scratch_home)
    assert (found["sound"]["trouble"], found["sound"]["total"], found["sound"]["cost"]) == (None, 1, None)
    assert "moved or deleted" in found["moved"]["trouble"]
    assert "`flybridge restore`" in found["cleaned"]["trouble"]
    assert "format 99" in found["newer"]["trouble"]
    assert "needs_you" not in found["newer"]
    assert not (moved.exists() or (cleaned / ".flybridge").exists())
    assert flybridge(scratch_home, "status", "--short", "--all").stdout == "3 boards not read\n"
    for folder in (newer, cleaned):
        assert flybridge(folder, "status", "--short").stdout == "1 board not read\n"
    assert set(listed(tmp_path / "elsewhere")) == {"elsewhere", "cleaned", "newer", "sound"}
    assert set(listed(scratch_home)) == {"elsewhere", "cleaned", "newer", "sound"}


def test_projects_of_one_name_and_copies_are_told_apart(tmp_path, scratch_home):
    shutil.copytree(started(tmp_path / "work" / "shop"), tmp_path / "play" / "shop")
    flybridge(tmp_path / "play" / "shop", "status")
    flybridge(tmp_path / "work" / "shop", "--board", tmp_path / "work" / "shop" / ".other", "add", "A task")
    assert set(listed(scratch_home)) == {"work/shop", "play/shop", "shop/.other"}


def test_the_short_line_is_empty_without_a_board_and_makes_none(project, scratch_home):
    for folder in (project, scratch_home):
        done = flybridge(folder, "status", "--short")
        assert (done.stdout, done.stderr) == ("", "")
    assert not (project / ".flybridge").exists()
    assert flybridge(project, "status", "--all").stdout.startswith("No project yet.")


def test_the_scratch_boards_of_doctor_are_not_listed(project):
    flybridge(project, "init", "--host", "claude")
    flybridge(project, "doctor")
    assert list(listed(project)) == ["shop"]
