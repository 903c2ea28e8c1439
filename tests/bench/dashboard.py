"""The dashboard in a pseudo-terminal of 160x45."""

import json
import random
import re
import statistics
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import partial

from tests.bench.boards import project_with
from tests.bench.figures import Row, medians, p95, ratio, shown, timed, within
from tests.bench.processes import FLOOR, Stdio, Terminal
from tests.bench.server import SERVE
from tests.dashboard.scene import ANSWER
from tests.hosts.sessions import Session, answer_of
from tests.support.projects import write
from tests.support.servers import FLYBRIDGE
from tests.transcripts.lines import Claude

CURSOR = "▌"
AGENTS, SERVERS, EVENTS_A_SECOND = 50, 2, 200


@contextmanager
def _open(project):
    with Terminal([FLYBRIDGE], project) as terminal:
        terminal.wait_for("1 Tasks")
        terminal.drain(3)
        yield terminal


def key_times(terminal, keys, sign=CURSOR):
    dice, seconds = random.Random(1), []
    for key in keys:
        terminal.drain(dice.uniform(0.05, 0.1))
        terminal.press(key)
        seconds.append(timed(partial(terminal.wait_for, sign)))
    return seconds


def first_frame(run):
    for size in run.sizes:
        with project_with(size, run.scratch) as project, ExitStack() as stack:

            def launch(command, sign, project=project, stack=stack):
                terminal = stack.enter_context(Terminal(command, project))
                terminal.wait_for(sign)
                terminal.process.kill()

            works = {
                "floor": partial(launch, (*FLOOR, "app"), "first frame"),
                "ours": partial(launch, [FLYBRIDGE], "#1 "),
            }
            times = medians(works, 9)
        most = {1_000: 2, 10_000: 3}.get(size)
        yield ratio(f"first frame, {size:,} tasks", times["ours"], times["floor"], "an empty Textual app", most)


def screen(run):
    for size in dict.fromkeys((run.usual, run.largest)):
        with project_with(size, run.scratch) as project, Stdio(SERVE, project) as server, _open(project) as terminal:
            yield from _screen(project, server, terminal, f"{size:,} tasks", targets=size == run.usual)


def _screen(project, server, terminal, board, *, targets):
    def row(measure, seconds, most):
        return within(f"{measure}, {board}", seconds, most) if targets else Row(f"{measure}, {board}", shown(seconds))

    terminal.drain(10)
    before = terminal.cpu_seconds()
    terminal.drain(60)
    share = (terminal.cpu_seconds() - before) / 60
    yield Row(f"idle dashboard, {board}", f"{share:.2%} of a core", "", "≤ 1%" * targets, share <= 0.01)

    def write_and_see(number):
        server.call("log_milestone", task_id=1, message=f"mark{number}.")
        terminal.wait_for(f"mark{number}.")

    dice, seconds = random.Random(1), []
    for number in range(100):
        terminal.drain(dice.uniform(0.1, 0.2))
        seconds.append(timed(partial(write_and_see, number)))
    yield row("from sending a write to seeing it, median", statistics.median(seconds), 0.05)
    yield row("key to frame in the tree, p95", p95(key_times(terminal, "j" * 200)), 0.033)
    steps = key_times(terminal, "[" * 30, "▐")
    yield Row(f"a step of replay, median, {board}", shown(statistics.median(steps)))
    terminal.press("\x1b")

    task_id = json.loads(server.call("start_task", name="Lock file", goal=""))["task_id"]
    write(project, "lock.json", "".join(f'  "package-{n}": "^{n % 97}.{n % 13}.0",\n' for n in range(50_000)))
    server.call("complete_task", task_id=task_id)
    terminal.drain(2)
    terminal.press("G")
    terminal.wait_for("+50,000")
    terminal.press("5")
    terminal.drain(1)
    yield row("key to frame in a 50,000-line diff, p95", p95(key_times(terminal, "jjjj\x04" * 40)), 0.033)
    memory = terminal.megabytes()
    yield Row(f"dashboard memory, {board}", f"{memory:.0f} MB", "", "≤ 200 MB" * targets, memory <= 200)


def agent_page(run):
    """Six sessions, so that each page is opened for the first time, and nothing in a transcript repeats."""
    with project_with(min(run.sizes), run.scratch) as project:
        transcripts = [_long_session(project, number) for number in range(6)]
        with _open(project) as terminal:
            terminal.press("2G")
            opening, following = [], []
            for number, transcript in reversed(list(enumerate(transcripts))):
                terminal.drain(1)
                terminal.press("\r")
                opening.append(timed(partial(terminal.wait_for, f"closing{number}")))
                terminal.drain(5)
                transcript.say(f"later{number}")
                following.append(timed(partial(terminal.wait_for, f"later{number}")))
                keys = key_times(terminal, "x" * 20, "x")
                terminal.press("\x1b")
                terminal.drain(0.5)
                terminal.press("k")
        yield within("an agent's page, 20 MB of transcript, median", statistics.median(opening), 0.2)
        yield Row("the first page that is opened", shown(opening[0]))
        yield Row("from a transcript's new line to seeing it, median", shown(statistics.median(following)))
        yield Row("key to frame in its composer, p95", shown(p95(keys)))


def prompts(run):
    """From the start of the hook's process, and until it has ended."""
    with project_with(run.usual, run.scratch) as project, _open(project) as terminal:
        session, arriving, answering = Session("claude", project), [], []
        session.fire("UserPromptSubmit", prompt="Tidy")
        session.start("id-sweeper")
        for number in range(15):
            terminal.drain(1)
            start = time.perf_counter()
            call = {"tool_name": "Bash", "tool_input": {"command": f"make part{number}"}}
            hook = session.begin("PermissionRequest", "id-sweeper", **call)
            terminal.wait_for("needs you (n)")
            arriving.append(time.perf_counter() - start)
            terminal.press("n")
            terminal.drain(1.5)
            terminal.press("a")
            answering.append(timed(partial(answer_of, hook)))
    yield within("from a host's prompt to the screen, median", statistics.median(arriving), 0.25)
    yield within("from a key to the waiting hook's answer, median", statistics.median(answering), 0.25)


def _long_session(project, number):
    session = Session("claude", project, f"session-{number}")
    transcript = Claude(session.files / f"{session.id}.jsonl", "claude-next")
    transcript.path.write_bytes(b"")
    transcript.prompt(f"Job {number}")
    while (size := transcript.path.stat().st_size) < 20_000_000:
        transcript.say(f"Step {number}.{size}\n\n{ANSWER}")
        for step in range(4):
            transcript.use("Bash", "a line of output\n" * 150, failed=not step, command=f"make part-{size + step}")
    transcript.say(f"closing{number}")
    session.fire("UserPromptSubmit", prompt=f"Job {number}")
    return transcript


def load(run):
    """Each milestone holds the time at which it was sent, so the screen itself says how far behind it is."""
    with project_with(run.usual, run.scratch) as project, ExitStack() as stack:
        servers = [stack.enter_context(Stdio(SERVE, project)) for _ in range(SERVERS)]
        crews = [_crew(server, first) for first, server in enumerate(servers)]
        terminal = stack.enter_context(_open(project))
        end, sent = time.monotonic() + run.soak, []
        writers = [
            threading.Thread(target=_write, args=(*pair, end, sent)) for pair in zip(servers, crews, strict=True)
        ]
        for writer in writers:
            writer.start()
        lags, keys = _watch(terminal, end - run.soak * 0.75)
        early = terminal.megabytes(), servers[0].megabytes()
        more_lags, more_keys = _watch(terminal, end)
        late = terminal.megabytes(), servers[0].megabytes()
        for writer in writers:
            writer.join()
    under = f"under {AGENTS} agents writing {len(sent) / run.soak:.0f} events a second"
    yield within(f"the screen's lag {under}, p95", p95(lags + more_lags), 0.25)
    yield Row("key to frame under that load, median / p95", " / ".join(shown(f(keys + more_keys)) for f in _TYPICAL))
    for name, before, after in zip(("dashboard", "server"), early, late, strict=True):
        measure = f"{name} memory after {run.soak // 4} s and {run.soak} s of that load"
        yield Row(measure, f"{before:.0f} MB, {after:.0f} MB", target="flat", met=after <= before * 1.05)


_TYPICAL = (statistics.median, p95)


def _crew(server, first):
    names = [f"agent-{number}" for number in range(first, AGENTS, SERVERS)]
    return [(name, json.loads(server.call("execute_task", agent=name))["task_id"]) for name in names]


def _write(server, crew, end, sent):
    dice, due = random.Random(1), time.monotonic()
    while (now := time.monotonic()) < end:
        time.sleep(max(0, due - now))
        due += SERVERS / EVENTS_A_SECOND
        (name, task_id), stamp = dice.choice(crew), f"at{time.monotonic():.3f}."
        server.call("log_milestone", agent=name, task_id=task_id, message=stamp, progress=dice.randint(0, 99))
        sent.append(1)


def _watch(terminal, end):
    """A lag is from the first write that a frame lacked to the frame that shows it."""
    lags, keys, newest, pressed, due = [], [], None, None, 0
    while (now := time.monotonic()) < end:
        if pressed is None and now >= due:
            terminal.press("jk"[len(keys) % 2])
            pressed = now
        drawn, now = terminal.read(0.01), time.monotonic()
        if pressed and CURSOR.encode() in drawn:
            keys.append(now - pressed)
            pressed, due = None, now + random.uniform(0.2, 0.3)
        if (latest := max(map(float, re.findall(rb"at(\d+\.\d{3})\.", drawn)), default=0)) > (newest or 0):
            lags += [now - newest] if newest else []
            newest = latest
    return lags, keys
