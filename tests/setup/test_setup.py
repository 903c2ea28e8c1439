"""`flybridge init`, its removal, and the doctor's view of both."""

import json
import shutil
import stat
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flybridge.hosts import json_text
from flybridge.hosts.registry import names, setup_of
from flybridge.setup.host_checkup import check_hosts
from flybridge.setup.registration import Registration
from flybridge.store.folder import Folder
from tests.support.projects import commit_all, git, make_repository, write
from tests.support.servers import FLYBRIDGE, flybridge

THEIR_HOOKS = {"hooks": {"Stop": [{"matcher": "", "hooks": [{"type": "command", "command": "say done"}]}]}}


def registration(project, name, board=None):
    return Registration(setup_of(name), Folder.find(board, cwd=project))


def problems(outcomes):
    return [outcome.problem for outcome in outcomes if outcome.problem]


def files(*folders):
    found = (path for folder in folders for path in folder.rglob("*") if ".flybridge" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in found if ".local" not in path.parts}


def test_init_twice_then_remove_leaves_no_debris(project, scratch_home):
    write(project, "CLAUDE.md", "# Rules")
    write(project, ".claude/settings.local.json", json.dumps(THEIR_HOOKS, indent=4))
    before = files(project, scratch_home)
    hosts = [word for name in names() for word in ("--host", name)]

    output = flybridge(project, "init", *hosts).stdout
    assert ".claude/settings.local.json" in output
    assert "/hooks" in output
    assert (project / ".flybridge/board.json").exists()
    assert git(project, "status", "--short").split() == ["??", "AGENTS.md", "??", "CLAUDE.md", "??", "GEMINI.md"]
    assert json.loads((project / ".mcp.json").read_bytes())["mcpServers"]["flybridge"]["command"] == FLYBRIDGE
    stop = json.loads((project / ".claude/settings.local.json").read_bytes())["hooks"]["Stop"]
    assert THEIR_HOOKS["hooks"]["Stop"][0] in stop

    once = files(project, scratch_home)
    assert "Codex is set up already" in flybridge(project, "init", *hosts).stdout
    assert files(project, scratch_home) == once
    flybridge(project, "init", "--remove")
    assert files(project, scratch_home) == before


def test_installed_hosts_are_found(project, scratch_home, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    write(tmp_path, "bin/codex", "").chmod(0o755)
    (scratch_home / ".gemini").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    flybridge(project, "init")
    assert [name for name in names() if registration(project, name).is_set_up()] == ["codex", "gemini"]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"{}",
        b'{"mcpServers": {}, "hooks": {"AfterTool": []}}\n',
        b'{"theme":"dark","mcpServers":{"db":{"command":"db"}}}',
        '\ufeff{\r\n\t"theme": "暗い"\r\n}\r\n'.encode(),
        b'// mine\n{\n  "url": "http://x/*y*/", // why\n  "mcpServers": { /* none yet */ },\n}\n',
    ],
)
def test_settings_as_people_save_them_are_merged_and_restored(content, project):
    file = write(project, ".gemini/settings.json", "")
    file.write_bytes(content)
    file.chmod(0o600)
    gemini = registration(project, "gemini")

    assert problems(gemini.add()) == []
    text = file.read_bytes().decode("utf-8-sig")
    merged, theirs = json_text.parse(text), json_text.parse(content.decode("utf-8-sig"))
    assert merged["mcpServers"].pop("flybridge")["args"] == ["serve"]
    assert len(merged.pop("hooks")["AfterTool"]) == 1
    assert "mcp_flybridge_delete_task" in merged.pop("tools")["confirmationRequired"]
    assert merged == {"mcpServers": {}} | {key: value for key, value in theirs.items() if key != "hooks"}
    assert all(comment in text for comment in ("// why", "/* none yet */") if comment.encode() in content)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert not any(outcome.changed for outcome in gemini.add())

    gemini.remove()
    assert file.read_bytes() == content


@pytest.mark.parametrize(
    "content",
    ['# mine\nmodel = "x"', '[mcp_servers.db] # mine\ncommand = "db"\n\n[tui]\nx = 1\n', "mcp_servers = {} # mine\n"],
)
def test_codex_settings_keep_their_comments(content, project):
    file = write(project, ".codex/config.toml", content)
    codex = registration(project, "codex")
    assert problems(codex.add()) == []
    text = file.read_text(encoding="utf-8")
    entry = tomllib.loads(text)["mcp_servers"]["flybridge"]
    assert (entry["command"], entry["args"], entry["required"]) == (FLYBRIDGE, ["serve"], True)
    assert entry["tools"]["split_tasks"] == {"approval_mode": "approve"}
    assert not any(outcome.changed for outcome in codex.add())
    assert "# mine" in text
    codex.remove()
    assert file.read_text(encoding="utf-8") == content


def test_what_the_person_changed_since_survives_both_ways(project):
    claude, file = registration(project, "claude"), project / ".mcp.json"
    claude.add()
    ours = {
        "command": "/old/flybridge",
        "args": ["serve", "--tools", "lean"],
        "env": {"FLYBRIDGE_SPLIT_REMOVES": "yes"},
    }
    write(project, ".mcp.json", json.dumps({"mcpServers": {"db": {"command": "db"}, "flybridge": ours}}))
    claude.add()
    assert json.loads(file.read_bytes())["mcpServers"]["flybridge"] == ours | {"command": FLYBRIDGE, "alwaysLoad": True}
    claude.remove()
    assert json.loads(file.read_bytes()) == {"mcpServers": {"db": {"command": "db"}}}


@pytest.mark.parametrize("content", [b'{"mcpServers": ', b"[]", b'{"mcpServers": 3}', '{"a": "é"}'.encode("cp1252")])
def test_a_file_that_does_not_parse_is_left_and_named(content, project):
    (project / ".mcp.json").write_bytes(content)
    assert ".mcp.json" in flybridge(project, "init", "--host", "claude", exit_code=1).stderr
    assert (project / ".mcp.json").read_bytes() == content
    assert (project / ".claude/settings.local.json").exists()


def test_this_computers_paths_stay_out_of_tracked_files(project, scratch_home):
    for name in (".mcp.json", ".gemini/settings.json", ".cursor/mcp.json"):
        write(project, name, "{}\n")
    commit_all(project)
    before = files(project, scratch_home)

    assert problems(registration(project, "claude").add() + registration(project, "gemini").add()) == []
    assert "Git tracks .cursor/mcp.json" in problems(registration(project, "cursor").add())[0]
    assert "Git tracks" in problems(registration(project, "gemini", board=".tasks").add())[0]
    assert git(project, "diff") == ""
    assert (
        "flybridge" in json.loads((scratch_home / ".claude.json").read_bytes())["projects"][str(project)]["mcpServers"]
    )
    assert set(json.loads((scratch_home / ".gemini/settings.json").read_bytes())) == {"mcpServers", "hooks", "tools"}

    flybridge(project, "init", "--remove")
    assert files(project, scratch_home) == before


def test_an_instruction_file_that_two_hosts_read_is_shared(project):
    write(project, "AGENTS.md", "# Rules\n")
    (project / "GEMINI.md").symlink_to("AGENTS.md")
    flybridge(project, "init", "--host", "claude", "--host", "codex", "--host", "gemini")
    assert not (project / "CLAUDE.md").exists()
    flybridge(project, "init", "--host", "gemini", "--host", "claude", "--remove")
    assert (project / "GEMINI.md").is_symlink()
    assert (project / "AGENTS.md").read_text(encoding="utf-8").count("flybridge:start") == 1


def test_the_doctor_runs_the_registered_commands_and_names_what_fails(tmp_path):
    project = make_repository(tmp_path / "my 商店 $HOME")
    flybridge(project, "init", "--board", "the board", "--host", "claude", "--host", "codex", "--host", "gemini")
    folder = Folder.find("the board", cwd=project)
    ran = tmp_path / "ran"
    write(project, ".codex/config.toml", f'[mcp_servers.flybridge]\ncommand = "touch"\nargs = ["{ran}"]\n')

    found = {finding.subject: finding for finding in reversed(check_hosts(folder))}
    assert found["Claude Code"][:3] == (True, "Claude Code", "the server answers, and a hook delivers a message")
    assert found["Gemini CLI"].ok
    assert not found["Codex"].ok
    assert "flybridge init --host codex" in found["Codex"].remedy
    assert not ran.exists()
    assert not (folder.path / "agents").exists()


def test_the_doctor_reports_a_server_that_does_not_start(project):
    registration(project, "vscode").add()
    file = project / ".vscode/mcp.json"
    file.write_bytes(file.read_bytes().replace(b'"serve"', b'"serve", "--tools", "few"'))
    [finding] = [finding for finding in check_hosts(Folder.find(cwd=project)) if finding.subject == "VS Code"]
    assert not finding.ok
    assert "'few'" in finding.detail


VALUES = st.recursive(
    st.none() | st.integers(2, 4) | st.sampled_from(["a", "//", ",]", '"', "/*"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(VALUES, VALUES, st.sampled_from([None, 2, "\t"]), st.sampled_from(["\n", " // note, }\n", " /* [ */\n"]))
def test_a_rewritten_text_holds_the_wanted_value(present, wanted, indent, line_end):
    text = json.dumps(present, indent=indent).replace("\n", line_end)
    assert json_text.parse(json_text.rewrite(text, wanted)) == wanted
