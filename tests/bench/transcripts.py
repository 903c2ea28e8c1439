"""Fifty live agents with 20 MB of transcript each: their token totals beside ccusage, and the dashboard on them."""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from tests.bench import dashboard, peers
from tests.bench.boards import project_with
from tests.bench.figures import medians, ratio, timed, within
from tests.bench.processes import FLOOR
from tests.dashboard.scene import ANSWER
from tests.sessions.transcripts.lines import Claude
from tests.support.servers import flybridge
from tests.support.sessions import Session

AGENTS, BYTES = 50, 20_000_000
_FOLLOW = """
from flybridge.sessions.transcripts import usage_sync
from flybridge.store.folder import Folder
from flybridge.store.store import Store

with Store(Folder.find()) as store:
    while not all(agent.effort and not agent.effort.partial for agent in store.read().agents()):
        usage_sync.follow_all(store)
"""


class _Recorded(Claude):
    """With the fields that Claude Code adds to each line, which make up much of a real file."""

    def begin(self):
        self.lines, self.size = [], 0

    def add(self, **line):
        line = {"parentUuid": str(uuid.uuid4()), "isSidechain": False} | line | {"uuid": str(uuid.uuid4())}
        if usage := line["message"].get("usage"):
            usage |= {
                "cache_creation_input_tokens": 0,
                "service_tier": "standard",
                "inference_geo": "global",
                "speed": "standard",
            }
            usage |= {"server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0}}
            usage |= {"cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": 0}}
            line |= {"requestId": f"req_{line['message']['id']}"}
            line["message"] |= {"type": "message", "role": "assistant", "stop_reason": None, "stop_sequence": None}
        elif isinstance(content := line["message"]["content"], list):
            line["toolUseResult"] = {"stdout": content[0]["content"], "stderr": "", "interrupted": False}
        line |= {"timestamp": time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime()), "userType": "external"}
        line |= {"cwd": "/project", "sessionId": self.path.stem, "version": "2.1.358", "gitBranch": "main"}
        self.lines.append(json.dumps(line, separators=(",", ":")) + "\n")
        self.size += len(self.lines[-1])


def _session(project, folder, number):
    session, dice = Session("claude", project, f"session-{number}"), random.Random(number)
    session.files = folder
    transcript = _Recorded(folder / f"{session.id}.jsonl", "claude-sonnet-4-5")
    session.fire("UserPromptSubmit", prompt=f"Job {number}")
    transcript.prompt(f"Job {number}")
    while (size := transcript.size) < BYTES:
        transcript.say(f"Step {number}.{size}\n\n{ANSWER}")
        for step, tool in enumerate(("Bash", "Read", "Edit", "Bash")):
            given = {"command": f"make part-{size + step}"} if tool == "Bash" else {"file_path": f"src/{size}.py"}
            transcript.use(tool, "a line of output\n" * dice.randint(1, 300), failed=not step, **given)
    transcript.say(f"closing{number}.")
    transcript.path.write_text("".join(transcript.lines), encoding="utf-8")
    return transcript.path


def transcripts(run):
    folder = Path.home() / ".claude" / "projects" / "bench"
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder)
        project = stack.enter_context(project_with(run.usual, run.scratch))
        files = [_session(project, folder, number) for number in range(AGENTS)]
        os.sync()
        yield from _totals(run, project, files)
        yield from _watching(run, project, files)


def _totals(run, project, files):
    parse = partial(subprocess.run, [*FLOOR, "parse", *files], check=True)
    before, first = (
        timed(parse),
        timed(partial(subprocess.run, [sys.executable, "-c", _FOLLOW], cwd=project, check=True)),
    )
    yield ratio("token totals of 1 GB of transcripts, at first", first, (before + timed(parse)) / 2, "parsing them", 2)
    if not run.peers:
        return
    command = [*peers.OFFLINE, peers.program(run.scratch, "ccusage"), "claude", "daily", "--json", "--offline"]
    theirs = partial(subprocess.run, command, capture_output=True, check=True)
    ours = sum(
        json.loads(file.read_bytes())["effort"]["tokens"]["output"] for file in project.glob(".flybridge/agents/job*")
    )
    assert json.loads(theirs().stdout)["totals"]["outputTokens"] == ours
    times = medians({"ours": partial(flybridge, project, "status"), "theirs": theirs}, 3)
    yield ratio("and asked again, by `flybridge status`", times["ours"], times["theirs"], "ccusage", 1)


def _watching(run, project, files):
    whose = f"{AGENTS} live agents with 20 MB of transcript each"
    yield dashboard.first_frame_of(project, f"first frame, {whose}", 3)
    with dashboard.opened(project) as terminal:
        yield dashboard.idle(terminal, "idle with them", 0.01)
        terminal.press("2G")
        opening = []
        for number in range(AGENTS - 1, AGENTS - 10, -1):
            terminal.drain(1)
            terminal.press("\r")
            opening.append(timed(partial(terminal.wait_for, f"closing{number}.")))
            terminal.drain(2)
            terminal.press("\x1b")
            terminal.drain(0.5)
            terminal.press("k")
        yield within("an agent's page among them, median", statistics.median(opening), 0.2)
        yield dashboard.memory(terminal, "memory with them")
