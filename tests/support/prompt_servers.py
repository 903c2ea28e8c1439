"""A dashboard's desk without its screen, and a process that stands where a host does."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager

from flybridge.prompts.prompt_server import PromptServer
from flybridge.store.live import runtime_dir
from tests.support.servers import eventually
from tests.support.sessions import HOOK, Session

_HOST = """
import json, subprocess, sys
for line in sys.stdin:
    order = json.loads(line)
    if "run" in order:
        running = subprocess.Popen(["bash", "-c", order["run"]], stdout=subprocess.DEVNULL)
    else:
        subprocess.run(order["hook"], input=json.dumps(order["payload"]).encode(), stdout=subprocess.DEVNULL)
    print(flush=True)
"""


@contextmanager
def open_desk(store, attended=lambda: True):
    board = str(store.folder.path)
    earlier, desk = set(runtime_dir.prompt_sockets(board)), PromptServer(store, lambda: None, attended)
    thread = threading.Thread(target=desk.serve, daemon=True)
    thread.start()
    eventually(lambda: set(runtime_dir.prompt_sockets(board)) - earlier)
    try:
        yield desk
    finally:
        desk.stop()
        thread.join()


def held(desk, count=1):
    """The requests, oldest first, once the board knows of them too."""
    board = desk._store.read

    def known():
        waiting = {wait.request for agent in board().agents() for wait in agent.waits}
        return len(requests := [one for one in desk.held.values() if one.id in waiting]) == count and requests

    return sorted(eventually(known), key=lambda request: request.time)


class Running(Session):
    """A session whose hooks are children of a process with the host's name."""

    def __init__(self, host, project, *words):
        super().__init__(host, project)
        program = project.parent / host
        program.write_text(_HOST, encoding="utf-8")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([sys.executable, program, *words], **pipes, start_new_session=True)

    def order(self, **order):
        self.process.stdin.write(json.dumps(order).encode() + b"\n")
        self.process.stdin.flush()
        self.process.stdout.readline()

    def prompt(self, text="Tidy the shop"):
        event = "BeforeAgent" if self.host == "gemini" else "UserPromptSubmit"
        self.order(hook=[HOOK, self.host], payload=self.payload(event, prompt=text))
