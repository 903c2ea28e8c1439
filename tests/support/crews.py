"""Hooked agents in one checkout. The hook's own code runs in this process, which saves its start."""

import io
import json
import subprocess
from contextlib import contextmanager, redirect_stdout

from flybridge.changes.commit import commit_plan
from flybridge.changes.diffs import agent_diffs, task_diffs
from flybridge.changes.undo import undo_plan
from flybridge.hooks import hook
from flybridge.hooks.hook_run import HookRun
from flybridge.hosts.registry import hooks_of
from tests.support.sessions import Session


class Member(Session):
    """A Claude Code session. Its first edit begins an observed task."""

    def __init__(self, client, name, host="claude", *, first_prompt=""):
        super().__init__(host, client.store.folder.root, f"session-{name}")
        self.client, self.name = client, name
        self.fire("UserPromptSubmit", prompt=first_prompt or name)

    def prompt(self):
        self.fire("UserPromptSubmit", prompt=self.name)

    def fire(self, event, agent=None, options=(), **fields):
        host, board = hooks_of(self.host), str(self.client.store.folder.path)
        with redirect_stdout(io.StringIO()) as output:
            hook.handle(HookRun(host, board, host.read(self.payload(event, agent, **fields), board)), {})
        return json.loads(output.getvalue() or "{}")

    @contextmanager
    def calling(self, tool, **arguments):
        self.before(None, tool, **arguments)
        yield
        call = {"tool_name": tool, "tool_input": arguments, "tool_response": ""}
        self.fire("PostToolBatch", tool_calls=[call]) if self.host == "claude" else self.fire("PostToolUse", **call)

    def editing(self, path, old, new):
        return self.calling("Edit", file_path=str(self.project / path), old_string=old, new_string=new)

    def edit(self, path, old, new):
        with self.editing(path, old, new):
            replace(self.project / path, old, new)

    def run(self, command):
        with self.calling("Bash", command=command):
            subprocess.run(command, shell=True, cwd=self.project, check=True, capture_output=True)

    def finish(self, words="Done."):
        self.fire("Stop", last_assistant_message=words)

    @property
    def agent(self):
        return self.client.board.agent(self.id)

    @property
    def task(self):
        return self.client.board.tasks(owner=self.agent.name, observed_too=True)[-1]

    @property
    def diff(self):
        return task_diffs.diff_of(self.client.store, self.task)

    @property
    def own_diff(self):
        return agent_diffs.diff_of(self.client.store, self.agent)

    def undo(self, uncertain=None, task=None):
        plan = undo_plan.plan_undo(self.client.store, task or self.task, uncertain)
        return undo_plan.carry_out(self.client.person, plan)

    def redo(self):
        return undo_plan.carry_out(self.client.person, undo_plan.plan_redo(self.client.store, self.task))

    def commit(self, message=None, uncertain=None):
        return commit_plan.commit(self.client.person, self.task, message, uncertain)


def replace(file, old, new):
    content = file.read_bytes()
    assert old.encode() in content
    file.write_bytes(content.replace(old.encode(), new.encode(), 1))


def changed_lines(patch):
    """With their signs, in order."""
    lines = (line for part in patch.split("diff --git ") for line in part.partition("\n@@")[2].split("\n")[1:])
    return [line for line in lines if line.startswith(("+", "-"))]
