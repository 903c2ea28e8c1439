"""The overview of ten projects with fifty agents, of which five wait."""

import shutil
from contextlib import ExitStack

from tests.bench.boards import project_with
from tests.bench.dashboard import key_times
from tests.bench.figures import Row, p95, shown, timed
from tests.bench.processes import Terminal
from tests.hosts.sessions import Session
from tests.support.servers import FLYBRIDGE, flybridge
from tests.transcripts.lines import Claude


def overview(run):
    """Each board has the smallest size's tasks, and each agent a transcript."""
    shutil.rmtree(run.scratch / "fleet", ignore_errors=True)
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, run.scratch / "fleet")
        with project_with(min(run.sizes), run.scratch) as original:
            projects = [shutil.copytree(original, run.scratch / "fleet" / f"{n}" / f"project-{n}") for n in range(10)]
        sessions = [_crew(project) for project in projects]
        terminal = stack.enter_context(Terminal([FLYBRIDGE, "--all"], run.scratch))
        opening = timed(lambda: terminal.wait_for("50 agents"))
        terminal.drain(3)
        for session in sessions[:5]:
            hook = session.begin("PermissionRequest", tool_name="Bash", tool_input={"command": "make"})
            stack.callback(hook.communicate)
            stack.callback(hook.kill)
        terminal.wait_for("5 need you")
        terminal.drain(15)
        before = terminal.cpu_seconds()
        terminal.drain(60)
        share, memory = (terminal.cpu_seconds() - before) / 60, terminal.megabytes()
        keys = key_times(terminal, "jjjjjjjjjkkkkkkkkk" * 3)
    yield Row("idle overview: 10 projects, 50 agents, 5 waiting", f"{share:.2%} of a core", "", "≤ 2%", share <= 0.02)
    yield Row("its memory", f"{memory:.0f} MB", "", "≤ 200 MB", memory <= 200)
    yield Row("until it shows all, and key to frame, p95", f"{shown(opening)}, {shown(p95(keys))}")


def _crew(project):
    flybridge(project, "status")
    session = Session("claude", project)
    paths = {None: session.files / f"{session.id}.jsonl"}
    paths |= {f"id-part-{n}": session.files / session.id / "subagents" / f"agent-id-part-{n}.jsonl" for n in range(4)}
    for agent, path in paths.items():
        Claude(path, "claude-sonnet-4-5").say("Starting.")
        session.start(agent) if agent else session.fire("UserPromptSubmit", prompt="Tidy")
    return session
