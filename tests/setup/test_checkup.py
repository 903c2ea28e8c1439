"""`flybridge doctor` on whether a host really runs what `init` set up."""

import json
import os

import pytest

from flybridge.setup.host_checkup import check_hosts
from flybridge.store.folder import Folder
from tests.setup.test_setup import files, problems, registration
from tests.support.projects import commit_all, write
from tests.support.servers import FLYBRIDGE, flybridge
from tests.support.sessions import HOOK, Session


def findings(project, subject):
    return [finding for finding in check_hosts(Folder.find(cwd=project)) if finding.subject == subject]


def causes(project, name):
    return " ".join(obstacle.cause for obstacle in registration(project, name).obstacles() if not obstacle.is_trust)


@pytest.mark.parametrize(
    ("name", "file", "content", "named"),
    [
        ("claude", ".claude/settings.json", '{"disableAllHooks": true}', "disableAllHooks"),
        ("claude", "~/.claude/settings.json", '{"disableAllHooks": true}', "disableAllHooks"),
        ("claude", ".claude/settings.local.json", '{"disabledMcpjsonServers": ["flybridge"]}', "disabledMcpjson"),
        ("claude", "~/.claude.json", '{"projects": {"HERE": {"disabledMcpServers": ["flybridge"]}}}', "disabledMcp"),
        ("claude", "~/.claude/settings.json", '{"permissions": {"deny": ["mcp__*"]}}', "permissions.deny"),
        ("claude", "~/.claude/settings.json", '{"permissions": ', "not known"),
        ("claude", "~/.claude/settings.json", '{"permissions": [3], "disableAllHooks": false}', ""),
        ("codex", "~/.codex/config.toml", "features.hooks = false", "features.hooks"),
        ("codex", ".codex/config.toml", "[mcp_servers.flybridge]\nenabled = false\n", "flybridge.enabled"),
        ("codex", "~/.codex/config.toml", '[hooks.state."HERE/.codex/hooks.json:stop:0:0"]\nenabled = false', "1 of"),
        ("gemini", "~/.gemini/settings.json", '{"mcp": {"allowed": ["db"]}}', "mcp.allowed"),
        ("gemini", "~/.gemini/settings.json", '{"mcp": {"allowed": ["db", "flybridge"]}}', ""),
        ("gemini", "~/.gemini/settings.json", '{"mcp": {"allowed": []}}', ""),
        ("gemini", ".gemini/settings.json", '{"mcp": {"excluded": ["flybridge"]}}', "mcp.excluded"),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"enabled": false}}', "hooksConfig.enabled"),
        ("gemini", "~/.gemini/settings.json", '{"tools": {"core": ["read_file"]}}', "tools.core"),
        ("gemini", "~/.gemini/mcp-server-enablement.json", '{"flybridge": {"enabled": false}}', "enablement"),
    ],
)
def test_a_setting_that_shuts_flybridge_out_is_named(name, file, content, named, project, scratch_home):
    write(scratch_home if file[0] == "~" else project, file.removeprefix("~/"), content.replace("HERE", str(project)))
    assert problems(registration(project, name).add()) == []
    assert named in causes(project, name) if named else causes(project, name) == ""


def test_init_and_doctor_name_it_until_a_nearer_setting_overrides_it(project):
    write(project, ".claude/settings.json", '{"disableAllHooks": true}')
    assert "disableAllHooks" in flybridge(project, "init", "--host", "claude").stdout
    assert "✘ Claude Code  disableAllHooks" in flybridge(project, "doctor", exit_code=1).stdout
    local = project / ".claude/settings.local.json"
    local.write_text(json.dumps(json.loads(local.read_bytes()) | {"disableAllHooks": False}), encoding="utf-8")
    assert causes(project, "claude") == ""


def test_untrusted_codex_hooks_are_a_problem_unless_they_were_heard_since(project):
    flybridge(project, "init", "--host", "codex")
    _, folder, hooks, heard = findings(project, "Codex")
    assert (folder.ok, hooks.ok) == (False, False)
    assert "/hooks" in hooks.remedy
    assert "not heard from" in heard.detail

    os.utime(project / ".codex/hooks.json", (1, 1))
    session = Session("codex", project)
    session.fire("SessionStart")
    session.fire("SessionEnd")
    found = findings(project, "Codex")
    assert all(finding.ok for finding in found)
    assert found[-1].detail.startswith("last heard from")


def test_a_host_that_does_not_look_above_is_to_be_started_in_the_root(project):
    inner = write(project, "apps/api/a.py", "").parent
    assert f"root, {project}" in flybridge(inner, "init", "--host", "gemini").stdout
    assert f"Start it in {project}." in flybridge(inner, "doctor").stdout
    assert "root" not in flybridge(project, "init", "--host", "gemini").stdout.replace(str(project), "")


def test_geminis_own_home_is_used_and_a_list_that_hides_ours_is_named(project, tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path / "elsewhere"))
    write(project, ".gemini/settings.json", '{"tools": {"confirmationRequired": ["web_fetch"]}}')
    commit_all(project)
    assert problems(registration(project, "gemini").add()) == []
    assert "flybridge" in json.loads((tmp_path / "elsewhere/.gemini/settings.json").read_bytes())["mcpServers"]
    assert "confirmationRequired" in causes(project, "gemini")


def test_the_persons_own_rules_outlast_init_and_its_removal(project, scratch_home):
    write(scratch_home, ".gemini/settings.json", '{"tools": {"confirmationRequired": ["web_fetch"]}}')
    write(project, ".claude/settings.local.json", '{"permissions": {"allow": ["Bash(ls)"]}}')
    before = files(project, scratch_home)
    assert "no prompt, except delete_task" in flybridge(project, "init", "--host", "claude", "--host", "gemini").stdout
    assert "web_fetch" in json.loads((project / ".gemini/settings.json").read_bytes())["tools"]["confirmationRequired"]
    allowed = json.loads((project / ".claude/settings.local.json").read_bytes())["permissions"]["allow"]
    assert {"Bash(ls)", "mcp__flybridge__complete_task"} <= set(allowed)
    assert "mcp__flybridge__delete_task" not in allowed
    flybridge(project, "init", "--remove")
    assert files(project, scratch_home) == before


def test_a_call_gets_the_time_that_the_checks_may_take(project):
    gemini = registration(project, "gemini")
    gemini.add()
    write(project, "flybridge.toml", "[checks.slow]\nrun = 'true'\ntimeout_seconds = 7200\n")
    gemini.add()
    entry = json.loads((project / ".gemini/settings.json").read_bytes())["mcpServers"]["flybridge"]
    assert entry["timeout"] > 7_200_000
    assert "no prompt from their host" in flybridge(project, "trust", "--yes").stdout


def test_the_first_releases_set_up_is_not_broken_but_lacks_something(project):
    hook = {"type": "command", "command": f"{HOOK} claude --hold 3540"}
    events = {
        event: [hook]
        for event in ("SessionStart", "SubagentStart", "UserPromptSubmit", "PostToolBatch", "SubagentStop")
    }
    events["PreToolUse"], events["SessionEnd"] = [hook | {"timeout": 3600}], [hook | {"timeout": 10}]
    events["Stop"] = [
        hook,
        hook | {"command": f"{hook['command']} --wake 86400", "asyncRewake": True, "timeout": 86400},
    ]
    write(
        project,
        ".claude/settings.local.json",
        json.dumps({"hooks": {event: [{"hooks": hooks}] for event, hooks in events.items()}}),
    )
    entry = {"command": FLYBRIDGE, "args": ["serve"], "alwaysLoad": True}
    write(project, ".mcp.json", json.dumps({"mcpServers": {"flybridge": entry}}))

    works, lacks, heard = findings(project, "Claude Code")
    assert works.ok and lacks.ok and heard.ok
    assert "permissions" in lacks.detail
    assert lacks.remedy == "Run `flybridge init --host claude` again."
    registration(project, "claude").add()
    assert findings(project, "Claude Code") == [works, heard]


def test_the_round_trip_stays_local_where_the_environment_names_a_database(project, monkeypatch):
    flybridge(project, "init", "--host", "claude")
    monkeypatch.setenv("FLYBRIDGE_DATABASE_URL", "postgresql:///nowhere?host=/no/such/folder")
    assert {finding.ok for finding in findings(project, "Claude Code")} == {True}
