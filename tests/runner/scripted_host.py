"""Stands in for `claude`: fires the real hooks, and plays the next of its task's turns, which are Python."""

import json
import os
import re
import subprocess
import sys
import uuid
from pathlib import Path

home, words = Path.home(), sys.argv[1:]
prompt = sys.stdin.read()
task = re.search(r"#(\d+)", prompt)[1]
session = words[words.index("--resume") + 1] if "--resume" in words else str(uuid.uuid4())
starts = home / f"starts-{task}.jsonl"
with starts.open("a", encoding="utf-8") as file:
    start = {"words": words, "prompt": prompt, "session": session, "cwd": os.getcwd(), "pid": os.getpid()}
    print(json.dumps(start | {"env": dict(os.environ)}), file=file)
turns = json.loads((home / "turns.json").read_bytes()).get(task, [])
turn = turns[len(starts.read_bytes().splitlines()) - 1 :] or [f"write('{task}.txt', 'done')"]
transcript = home / f"{session}.jsonl"
with transcript.open("a", encoding="utf-8") as file:
    print(json.dumps({"type": "user", "message": {"role": "user", "content": prompt}}), file=file)


def fire(event, **fields):
    payload = {"session_id": session, "cwd": os.getcwd(), "hook_event_name": event, **fields}
    payload["transcript_path"] = str(transcript)
    hook = [Path(sys.executable).with_name("flybridge-hook"), "claude", "--hold", os.environ.get("HOLD", "600")]
    answer = subprocess.run(hook, input=json.dumps(payload).encode(), capture_output=True, check=True).stdout
    with (home / f"heard-{task}.txt").open("ab") as heard:
        heard.write(answer)
    return answer.decode()


def write(path, text):
    fire("PreToolUse", tool_name="Write", tool_input={"file_path": os.path.abspath(path)}, tool_use_id="1")
    Path(path).write_text(f"{text}\n", encoding="utf-8")
    fire("PostToolBatch")


def ask(command):
    call = {"tool_name": "Bash", "tool_input": {"command": command}}
    fire("PreToolUse", **call, tool_use_id="2")
    if '"allow"' in fire("PermissionRequest", **call):
        subprocess.run(command, shell=True, check=True)
    fire("PostToolBatch")


def board(tool, **arguments):
    call = [
        Path(sys.executable).with_name("flybridge"),
        "call",
        tool,
        json.dumps(arguments | {"agent": f"claude-{task}"}),
    ]
    return subprocess.run(call, check=False, capture_output=True).stdout.decode()


def play(turn):
    fire("UserPromptSubmit", prompt=prompt)
    names = globals() | {"said": f"Did {task}", "time": __import__("time")}
    exec(turn, names)
    fire("Stop", last_assistant_message=names["said"], background_tasks=[])


if turn[0].startswith("!"):  # it fails before any hook
    sys.exit(turn[0][1:])
fire("SessionStart")
play(turn[0])
if "-p" not in words:
    with open("/dev/tty", encoding="utf-8") as keyboard:
        for prompt in keyboard:
            play(prompt)
fire("SessionEnd")
