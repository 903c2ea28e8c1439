"""The files in a briefing."""

from tests.support.clients import Client
from tests.support.projects import commit_all, git, make_repository, write

NUMBERED = "".join(f"line {number}\n" for number in range(1, 101))


def briefed(project, *related):
    related = [{"type": "REFERENCE"} | (file if isinstance(file, dict) else {"path": str(file)}) for file in related]
    with Client(project) as client:
        client.add({"name": "Read", "related_files": related})
        return client.execute_task()


def excerpts(project, *related):
    return [file.get("excerpt") for file in briefed(project, *related)["files"]]


def test_line_ranges_are_honoured(project):
    write(project, "a.txt", NUMBERED)
    ranges = [
        {"path": "a.txt", "line_start": start, "line_end": end} for start, end in ((3, 4), (100, 200), (300, 400))
    ]
    within, at_the_end, beyond = briefed(project, *ranges)["files"]
    assert (within["excerpt"], at_the_end["excerpt"]) == ("line 3\nline 4\n", "line 100\n")
    assert "ends before line 300" in beyond["note"]


def test_files_come_in_the_order_of_their_types(project):
    related = [{"path": "README.md", "type": kind} for kind in ("OTHER", "REFERENCE", "TO_MODIFY")]
    shown = briefed(project, {"path": "new.py", "type": "CREATE"}, *related)["files"]
    assert [file["type"] for file in shown] == ["TO_MODIFY", "REFERENCE", "CREATE", "OTHER"]
    assert shown[2]["note"] == "to be created"


def test_only_files_inside_the_project_are_read(project, tmp_path):
    outside = write(tmp_path, "outside.txt", "outside\n")
    (project / "out").symlink_to(outside)
    (project / "up").symlink_to(tmp_path)
    (project / "in").symlink_to("README.md")
    (project / "loop").symlink_to("loop")
    unread = [outside, "../outside.txt", "out", "up/outside.txt", "loop", ".git/config", ".flybridge/board.json"]
    unread += [".", "missing", "a\0b", "x" * 400]
    assert excerpts(project, "in", project / "README.md", *unread) == ["# Shop\n"] * 2 + [None] * len(unread)


def test_ignored_files_are_never_read(project):
    write(project, ".gitignore", ".env\nprivate/\n")
    write(project, ".env", "hidden\n")
    write(project, "private/密 钥.txt", "hidden\n")
    (project / "link").symlink_to(".env")
    assert excerpts(project, ".env", "private/密 钥.txt", "link", "README.md") == [None, None, None, "# Shop\n"]


def test_a_folder_with_no_repository_honours_its_gitignore(tmp_path):
    write(tmp_path, ".gitignore", ".env\n")
    write(tmp_path, ".env", "hidden\n")
    write(tmp_path, "a.py", "a\n")
    assert excerpts(tmp_path, ".env", "a.py") == [None, "a\n"]


def test_a_submodule_has_its_own_ignore_rules(project):
    library = make_repository(project / "lib")
    commit_all(project)
    write(library, ".gitignore", ".env\n")
    write(library, ".env", "hidden\n")
    assert git(project, "ls-files", "lib") == "lib"
    assert excerpts(project, "lib/.env", "lib/README.md", "README.md") == [None, "# Shop\n", "# Shop\n"]


def test_without_git_nothing_is_read(project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert excerpts(project, "README.md") == [None]


def test_files_as_people_save_them(project):
    contents = {"windows": b"\xef\xbb\xbfa\r\nb\r\n", "latin": b"caf\xe9\n", "binary": b"\0\1", "empty": b""}
    for name, content in contents.items():
        (project / name).write_bytes(content)
    assert excerpts(project, *contents) == ["a\nb\n", "caf\ufffd\n", None, ""]


def test_large_files_share_the_room_in_the_reply(project):
    names = [write(project, f"{number}.json", '"\\"' * 400_000).name for number in range(8)]
    reply = briefed(project, *names)
    assert len(reply.text) < 10_000
    assert "truncated" not in reply
    assert all(len(file["excerpt"]) > 300 and file["excerpt"].endswith("…") for file in reply["files"])
