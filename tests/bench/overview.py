"""The overview of ten projects with fifty agents, of which five wait."""

import shutil
from contextlib import ExitStack

from tests.bench.boards import project_with
from tests.bench.dashboard import idle, memory
from tests.bench.processes import Terminal
from tests.sessions.transcripts.lines import Claude
from tests.support.servers import FLYBRIDGE, flybridge
from tests.support.sessions import Session


def overview(run):
    """Each board has the smallest size's tasks, and each agent a transcript."""
    shutil.rmtree(run.scratch / "fleet", ignore_errors=True)
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, run.scratch / "fleet")
        with project_with(min(run.sizes), run.scratch) as original:
            projects = [shutil.copytree(original, run.scratch / "fleet" / f"{n}" / f"project-{n}") for n in range(10)]
        sessions = [_crew(project) for project in projects]
        terminal = stack.enter_context(Terminal([FLYBRIDGE, "--all"], run.scratch))
        terminal.wait_for("50 agents")
        terminal.drain(3)
        for session in sessions[:5]:
            hook = session.begin("PermissionRequest", tool_name="Bash", tool_input={"command": "make"})
            stack.callback(hook.communicate)
            stack.callback(hook.kill)
        terminal.wait_for("5 need you")
        yield idle(terminal, "idle overview: 10 projects, 50 agents, 5 waiting", 0.02)
        yield memory(terminal, "its memory")


def _crew(project):
    flybridge(project, "status")
    session = Session("claude", project)
    paths = {None: session.files / f"{session.id}.jsonl"}
    paths |= {f"id-part-{n}": session.files / session.id / "subagents" / f"agent-id-part-{n}.jsonl" for n in range(4)}
    for agent, path in paths.items():
        Claude(path, "claude-sonnet-4-5").say("Starting.")
        session.start(agent) if agent else session.fire("UserPromptSubmit", prompt="Tidy")
    return session
