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
from tests.bench.figures import Row, medians, p95, ratio, timed, within
from tests.bench.processes import FLOOR, Stdio, Terminal
from tests.bench.server import SERVE
from tests.support.projects import commit_all, write
from tests.support.servers import FLYBRIDGE
from tests.support.sessions import Session, answer_of

CURSOR = "▌"
AGENTS, SERVERS, EVENTS_A_SECOND = 50, 2, 200


@contextmanager
def opened(project):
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


def first_frame_of(project, measure, most):
    with ExitStack() as stack:

        def launch(command, sign):
            terminal = stack.enter_context(Terminal(command, project))
            terminal.wait_for(sign)
            terminal.process.kill()

        works = {
            "floor": partial(launch, (*FLOOR, "app"), "first frame"),
            "ours": partial(launch, [FLYBRIDGE], "1 Tasks"),
        }
        times = medians(works, 9)
    return ratio(measure, times["ours"], times["floor"], "an empty Textual app", most)


def idle(terminal, measure, most):
    terminal.drain(15)
    before = terminal.cpu_seconds()
    terminal.drain(60)
    share = (terminal.cpu_seconds() - before) / 60
    return Row(measure, f"{share:.2%} of a core", "", f"≤ {most:.0%}", share <= most)


def memory(terminal, measure):
    megabytes = terminal.megabytes()
    return Row(measure, f"{megabytes:.0f} MB", "", "≤ 200 MB", megabytes <= 200)


def first_frame(run):
    for size in sorted({min(run.sizes), run.usual}):
        with project_with(size, run.scratch) as project:
            yield first_frame_of(project, f"first frame, {size:,} tasks", {1_000: 2, 10_000: 3}.get(size))


def screen(run):
    with project_with(run.usual, run.scratch) as project, Stdio(SERVE, project) as server, opened(project) as terminal:
        yield from _screen(project, server, terminal)


def _screen(project, server, terminal):
    yield idle(terminal, "idle dashboard", 0.01)

    def write_and_see(number):
        server.call("log_milestone", task_id=1, message=f"mark{number}.")
        terminal.wait_for(f"mark{number}.")

    dice, seconds = random.Random(1), []
    for number in range(100):
        terminal.drain(dice.uniform(0.1, 0.2))
        seconds.append(timed(partial(write_and_see, number)))
    yield within("from sending a write to seeing it, median", statistics.median(seconds), 0.05)
    yield within("key to frame in the tree, p95", p95(key_times(terminal, "j" * 200)), 0.033)

    task_id = json.loads(server.call("start_task", name="Lock file", goal=""))["task_id"]
    write(project, "lock.json", "".join(f'  "package-{n}": "^{n % 97}.{n % 13}.0",\n' for n in range(50_000)))
    server.call("complete_task", task_id=task_id)
    terminal.drain(2)
    terminal.press("G")
    terminal.wait_for("+50,000")
    terminal.press("5")
    terminal.drain(1)
    yield within("key to frame in a 50,000-line diff, p95", p95(key_times(terminal, "jjjj\x04" * 40)), 0.033)
    yield memory(terminal, "dashboard memory")


def review(run):
    """500 changed files of Python, each with three hunks. A key's time ends when the cursor is drawn again."""
    with project_with(min(run.sizes), run.scratch) as project:
        body = "".join(f'def part_{n}(cart):\n    """Part {n}."""\n    return cart.size + {n}\n\n\n' for n in range(60))
        paths = [f"shop/part_{number // 20}/file_{number}.py" for number in range(500)]
        for path in paths:
            write(project, path, body)
        commit_all(project)
        for path in paths:
            write(project, path, re.sub(r"size \+ (5|25|45)\n", r"size * \1\n    # and a remark\n", body))
        with opened(project) as terminal:
            terminal.press("Bz")
            terminal.wait_for("hunks unseen")
            terminal.drain(3)
            yield within("key to frame in a review of 500 files, p95", p95(key_times(terminal, "jj L " * 60)), 0.033)


def prompts(run):
    """From the start of the hook's process, and until it has ended."""
    with project_with(run.usual, run.scratch) as project, opened(project) as terminal:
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


def load(run):
    """Each milestone holds the time at which it was sent, so the screen itself says how far behind it is."""
    with project_with(run.usual, run.scratch) as project, ExitStack() as stack:
        servers = [stack.enter_context(Stdio(SERVE, project)) for _ in range(SERVERS)]
        crews = [_crew(server, first) for first, server in enumerate(servers)]
        terminal = stack.enter_context(opened(project))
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
    yield within("key to frame under that load, p95", p95(keys + more_keys), 0.033)
    for name, before, after in zip(("dashboard", "server"), early, late, strict=True):
        measure = f"{name} memory after {run.soak // 4} s and {run.soak} s of that load"
        yield Row(measure, f"{before:.0f} MB, {after:.0f} MB", target="flat", met=after <= before * 1.05)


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
