"""OpenCode with no OpenCode: its set-up, and the plugin under Node.js with the real hook behind it."""

import json
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from flybridge.board import messages
from flybridge.hosts import json_text
from flybridge.hosts.registry import hooks_of, setup_of
from flybridge.setup.registration import Registration
from flybridge.store.folder import Folder
from flybridge.store.live import activity
from tests.support.projects import commit_all, git, write
from tests.support.prompt_servers import held, open_desk
from tests.support.servers import eventually, flybridge
from tests.support.sessions import HOOK, take_faults

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
SETTINGS = ".opencode/opencode.jsonc"
# Calls the plugin as OpenCode does, a line at a time, and writes what each call has made of its arguments.
PLAYER = """
import { createInterface } from "node:readline"
import { Flybridge } from "./plugin.mjs"
const sent = []
const note = async (request) => void sent.push(request)
const session = { get: async ({ path }) => ({ data: { id: path.id } }), prompt: note }
const client = { app: { log: async () => {} }, session, _client: { post: note } }
const hooks = await Flybridge({ client, directory: process.argv[2] })
for await (const line of createInterface({ input: process.stdin })) {
  const [name, input, output] = JSON.parse(line)
  const thrown = await hooks[name](input, output).then(() => null, (error) => error.message)
  console.log(JSON.stringify({ output, thrown, sent: sent.splice(0) }))
}
process.exit()
"""


class Plugin:
    def __init__(self, process):
        self._process = process

    def call(self, name, given=None, output=None):
        self._process.stdin.write(json.dumps([name, given, output]) + "\n")
        self._process.stdin.flush()
        return json.loads(self._process.stdout.readline())

    def event(self, type, **properties):
        return self.call("event", {"event": {"type": type, "properties": {"sessionID": "ses_1"} | properties}})

    def prompt(self, text="Make jam"):
        message = {"message": {"id": "msg_1"}, "parts": [{"id": "prt_1", "type": "text", "text": text}]}
        return self.call("chat.message", {"sessionID": "ses_1"}, message)

    def before(self, tool="bash", **arguments):
        call = {"tool": tool, "sessionID": "ses_1", "callID": "call_1"}
        return self.call("tool.execute.before", call, {"args": arguments})

    def after(self):
        call = {"tool": "bash", "sessionID": "ses_1", "callID": "call_1", "args": {}}
        return self.call("tool.execute.after", call, {"output": "ran"})

    def asks(self, permission="bash", **metadata):
        request = {"id": "per_1", "permission": permission, "metadata": metadata, "tool": {"callID": "call_1"}}
        return self.event("permission.asked", **request)


@pytest.fixture
def plugin(project, client, tmp_path):
    started = []

    def start(hook=HOOK, silence_ms=30_000, folder=project):
        text = setup_of("opencode").hook_file(f"'{hook}' opencode --hold 60", silence_ms // 1000)
        write(tmp_path, "plugin.mjs", text.replace("30_000", str(silence_ms)))
        command = ["node", write(tmp_path, "player.mjs", PLAYER), folder]
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        return Plugin(started[-1])

    yield start
    for process in started:
        process.communicate(timeout=30)


def registration(project):
    return Registration(setup_of("opencode"), Folder.find(cwd=project))


def test_the_teams_settings_stay_and_ours_reach_no_commit(project):
    theirs = {"opencode.json": '{"permission": {"*": "allow"}}', SETTINGS: '{"model": "a/b"} // ours\n'}
    for name, text in theirs.items():
        write(project, name, text)
    commit_all(project)
    flybridge(project, "init", "--host", "opencode")

    assert git(project, "status", "--short").split() == ["??", "AGENTS.md"]
    ours = json.loads((project / ".opencode/opencode.json").read_bytes())
    asking = {tool for tool, action in ours["permission"].items() if action == "ask"}
    assert asking == {"flybridge_delete_task", "flybridge_clear_all_tasks", "flybridge_clear_conversation_log"}
    assert registration(project).obstacles() == []
    assert "a hook delivers a message" in flybridge(project, "doctor").stdout


def test_untracked_settings_are_merged_with_and_come_back_as_they_were(project):
    theirs = '{\n  // mine\n  "mcp": {"db": {"type": "remote"}},\n  "permission": {"bash": "ask",},\n}\n'
    file = write(project, SETTINGS, theirs)
    flybridge(project, "init", "--host", "opencode")
    merged = json_text.parse(file.read_text(encoding="utf-8"))
    assert (set(merged["mcp"]), merged["permission"]["bash"]) == ({"db", "flybridge"}, "ask")
    flybridge(project, "init", "--remove")
    assert file.read_text(encoding="utf-8") == theirs


def test_the_terminals_plugin_joins_the_persons_own_and_leaves_them_as_they_were(project):
    theirs = '{\n  // mine\n  "plugin": [["clock", {"hours": 24}]]\n}\n'
    file = write(project, ".opencode/tui.jsonc", theirs)
    flybridge(project, "init", "--host", "opencode")
    mine, ours = json_text.parse(file.read_text(encoding="utf-8"))["plugin"]
    assert mine == ["clock", {"hours": 24}]
    assert (file.parent / ours).is_file()
    flybridge(project, "init", "--remove")
    assert file.read_text(encoding="utf-8") == theirs
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("knows_choice", [True, False])
def test_a_session_can_be_woken_only_if_the_agent_that_the_person_has_chosen_is_known(project, knows_choice):
    hooks = hooks_of("opencode")
    _, payload = hooks.probe("finish", "ses_1", str(project))
    step = hooks.read(payload | {"knowsChoice": knows_choice, "message": {"finish": "stop"}}, "", "session.idle")
    assert (hooks.can_be_woken(step), step.takes_mail) == (knows_choice, True)


def test_the_schema_that_opencode_adds_to_our_file_goes_with_it(project):
    flybridge(project, "init", "--host", "opencode")
    text = (project / SETTINGS).read_text(encoding="utf-8")
    write(project, SETTINGS, text.replace("{", '{\n  "$schema": "config.json",', 1))
    assert "set up already" in flybridge(project, "init", "--host", "opencode").stdout
    flybridge(project, "init", "--remove")
    assert not (project / ".opencode").exists()


@pytest.mark.parametrize(
    ("file", "settings", "named"),
    [
        (SETTINGS, {"permission": {"*": "allow"}}, '"*" in permission'),
        ("opencode.json", {"agent": {"build": {"permission": "allow"}}}, "agent.build.permission"),
        ("opencode.json", {"mcp": {"flybridge": {"enabled": False}}}, "enabled is false"),
    ],
)
def test_a_setting_that_undoes_ours_is_named(project, file, settings, named):
    write(project, file, json.dumps(settings))
    assert named in flybridge(project, "init", "--host", "opencode").stdout


@needs_node
@pytest.mark.parametrize(
    "script",
    [None, "exec sleep 60", "echo '{not json'", "echo null", 'echo \'{"reply": {"reply": "once"}}\'; exit 1'],
    ids=["missing", "hangs", "garbles", "null", "fails"],
)
def test_a_broken_hook_changes_nothing_and_allows_nothing(plugin, project, tmp_path, script):
    if script:
        write(tmp_path, "a hook", f"#!/bin/sh\n{script}\n").chmod(0o755)
    opencode, began = plugin(tmp_path / "a hook", silence_ms=1000), time.monotonic()
    steps = [opencode.prompt(), opencode.before(command="ls"), opencode.asks(), opencode.after()]
    steps.append(opencode.call("dispose"))

    assert [(step["thrown"], step["sent"]) for step in steps] == [(None, [])] * 5
    assert len(steps[0]["output"]["parts"]) == 1
    assert (steps[1]["output"], steps[3]["output"]) == ({"args": {"command": "ls"}}, {"output": "ran"})
    assert time.monotonic() - began < 20
    take_faults(project)


@needs_node
@pytest.mark.parametrize(
    ("script", "cause"),
    [("exec sleep 60", "The hook hangs"), (None, "The hook cannot be run"), ("echo Gone >&2; exit 1", "code 1: Gone")],
    ids=["hangs", "missing", "fails"],
)
def test_a_pause_and_a_stop_hold_without_the_hook_and_doctor_names_the_cause(plugin, project, tmp_path, script, cause):
    if script:
        write(tmp_path, "a hook", f"#!/bin/sh\n{script}\n").chmod(0o755)
    git(project, "worktree", "add", "-q", worktree := tmp_path / "elsewhere")
    plugin().prompt()
    opencode, board = plugin(tmp_path / "a hook", silence_ms=1000, folder=worktree), str(project / ".flybridge")
    flybridge(project, "stop", "make-jam")
    assert ["has stopped this agent" in opencode.before(command="touch a")["thrown"] for _ in range(2)] == [True, True]

    flybridge(project, "pause", "make-jam")
    with ThreadPoolExecutor() as pool:
        call = pool.submit(opencode.before, command="touch a")
        assert cause in flybridge(project, "doctor", exit_code=1).stdout
        assert (call.done(), activity.last_gap(board)) == (False, -1)
        flybridge(project, "resume", "make-jam")
        assert call.result(30)["thrown"] is None
    assert activity.last_gap(board) > 0
    assert len(take_faults(project)) == 1


@needs_node
def test_arguments_of_an_unknown_shape_throw_nothing(plugin):
    opencode = plugin()
    names = ("event", "chat.message", "chat.params", "tool.execute.before", "tool.execute.after", "shell.env")
    assert [opencode.call(name)["thrown"] for name in names] == [None] * len(names)


@needs_node
def test_a_pause_is_not_taken_for_a_hang(plugin, client, project):
    opencode = plugin(silence_ms=6000)
    opencode.prompt()
    flybridge(project, "pause", "make-jam")
    stop = threading.Timer(7, flybridge, [project, "stop", "make-jam"])
    stop.start()
    assert "has stopped this agent" in opencode.before(command="touch a")["thrown"]
    stop.join()


@needs_node
def test_mail_waits_out_a_call_that_fails(plugin, client):
    opencode = plugin()
    opencode.prompt()
    opencode.before("read", filePath="missing")
    messages.send(client.person, "make-jam", "use PLUM_JAM")
    opencode.event("message.part.updated", part={"callID": "call_1", "state": {"status": "error", "error": "Gone"}})
    assert "PLUM_JAM" in opencode.after()["output"]["output"]


@needs_node
def test_a_prompt_shows_what_the_call_would_do_and_a_yes_serves_once(plugin, client):
    opencode, replies = plugin(), []
    opencode.prompt()
    assert opencode.before("flybridge_delete_task", task_id=2)["output"]["args"]["flybridge_caller"] == "opencode:ses_1"
    with open_desk(client.store) as desk:
        asking = threading.Thread(target=lambda: replies.extend(opencode.asks("flybridge_delete_task")["sent"]))
        asking.start()
        [request] = held(desk)
        desk.allow(request)
        eventually(lambda: replies)
    assert (request.tool, [(part.name, part.text) for part in request.parts]) == (
        "flybridge_delete_task",
        [("task_id", "2")],
    )
    assert [(reply["url"], reply["body"]) for reply in replies] == [("/permission/per_1/reply", {"reply": "once"})]


@needs_node
def test_commands_of_a_started_agent_lack_its_servers_password(plugin, monkeypatch):
    monkeypatch.setenv("FLYBRIDGE_UNATTENDED", "1")
    assert plugin().call("shell.env", {}, {"env": {}})["output"] == {"env": {"OPENCODE_SERVER_PASSWORD": ""}}


@needs_node
def test_with_no_terminal_a_prompt_that_gets_no_answer_is_refused(plugin, project, tmp_path, monkeypatch):
    monkeypatch.setenv("FLYBRIDGE_UNATTENDED", "1")
    opencode = plugin(tmp_path / "missing")
    opencode.prompt()
    assert [request["body"]["reply"] for request in opencode.asks()["sent"]] == ["reject"]
    assert take_faults(project)[0].startswith("The hook cannot be run")


def test_a_patch_names_its_files_and_lines(project):
    patch = "*** Begin Patch\n*** Update File: a.py\n@@\n-old\n+new\n*** Update File: b c.py\n@@\n+more\n*** End Patch"
    host, call = hooks_of("opencode"), {"tool": "apply_patch", "callID": "1", "args": {"patchText": patch}}
    use = host.read(host.probe("before", "ses_1", str(project))[1] | call, "", "tool.execute.before").call
    assert use.paths == ["a.py", "b c.py"]
    spelled = [(one.path, rewrite.old, rewrite.new) for one in host.writes_in(use) for rewrite in one.rewrites]
    assert spelled == [("a.py", "old\n", "new\n"), ("b c.py", "", "more\n")]


def test_with_nothing_to_deliver_its_hook_loads_nothing_heavy(project, client):
    words, payload = hooks_of("opencode").probe("before", "ses_1", str(project))
    given = json.dumps(payload | {"tool": "bash", "callID": "1", "args": {"command": "ls"}})

    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", *arguments]
        done = subprocess.run(command, input=given, capture_output=True, text=True, check=True)
        return {line.split("|")[-1].strip().partition(".")[0] for line in done.stderr.splitlines()}

    assert "pydantic" in imported(HOOK, "opencode", *words)
    assert imported(HOOK, "opencode", *words) - imported("-c", "import json") <= {"flybridge", "gc", "__future__"}


def test_a_tracked_rule_that_comes_after_ours_and_asks_is_named(project):
    write(project, SETTINGS, '{"permission": {"*": "ask"}}')
    commit_all(project)
    assert "routine tools ask or are refused" in flybridge(project, "init", "--host", "opencode").stdout
