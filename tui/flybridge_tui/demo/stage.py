"""What the scripted agents share: the story's clock, their processes, and how far each job has come."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from flybridge.model.drafts import TaskDraft
from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge.store.store import Store
from flybridge_tui.demo.client import Client
from flybridge_tui.demo.script import Edit, HandIn, Job, Milestone, Read, Step, Story


@dataclass
class Work:
    """A job under way. It belongs to the task, so whoever takes the task over goes on from the same step."""

    job: Job
    remaining: deque[Step]
    edited: list[Edit] = field(default_factory=list)
    last_hand_in: HandIn | None = None
    left_since: float | None = None  # when it was first seen with nobody to do it

    @classmethod
    def on(cls, job: Job) -> "Work":
        return cls(job, deque(job.steps))

    @property
    def is_at_hand_in(self) -> bool:
        return all(isinstance(step, HandIn) for step in list(self.remaining)[:1])


class Stage:
    def __init__(self, story: Story, store: Store, pace: float, errors: Path) -> None:
        self.story = story
        self.store = store  # only read: every change goes through a server
        self.pace = pace
        self.errors = errors
        self.closed = threading.Event()
        self.opened = threading.Event()  # the plan is on the board, or never will be
        self.cues: dict[str, tuple[str, str]] = {}  # a line of a thread, and who replies to it with what
        self.files = threading.Lock()
        self._jobs = {job.task.name: job for job in story.jobs}
        self._work: dict[int, Work] = {}
        self._clients: list[Client] = []
        self._threads: list[threading.Thread] = []
        self._turn = threading.Lock()
        self.shared_server = self.start_server()

    def now(self) -> float:
        """In the story's seconds."""
        return time.monotonic() * self.pace

    def is_under_way(self) -> bool:
        """Whether the opening jobs are over, and with them the hurry."""
        with self._turn:
            opening = [task_id for task_id, work in self._work.items() if work.job.opening]
        board = self.store.read()
        return not any((task := board.find_task(task_id)) and task.open for task_id in opening)

    def add_job(self, job: Job) -> None:
        self._jobs[job.task.name] = job

    def work_on(self, task: Task) -> Work:
        with self._turn:
            if task.id not in self._work:
                job = self._jobs.pop(task.subject) if task.subject in self._jobs else _improvised(task)
                self._work[task.id] = Work.on(job)
            return self._work[task.id]

    def start_server(self) -> Client:
        with self._turn:
            if self.closed.is_set():
                raise ConnectionError("The demo has ended.")
            self._clients.append(Client(self.store.folder.root, self.errors))
            return self._clients[-1]

    def start_agent(self, life: Callable[[], None]) -> None:
        def live() -> None:
            try:
                with suppress(ConnectionError):  # how an agent learns that the demo is over
                    life()
            finally:
                self.opened.set()

        with self._turn:
            if not self.closed.is_set():
                self._threads.append(threading.Thread(target=live, daemon=True))
                self._threads[-1].start()

    def close(self) -> None:
        with self._turn:
            self.closed.set()
        for client in self._clients:
            client.kill()
        for thread in self._threads:
            thread.join()


def _improvised(task: Task) -> Job:
    """For a task that the person added."""
    note = f"# {one_line(task.subject)}\n\nA scripted agent cannot do new work, so it left this note instead.\n"
    steps = (
        Read("README.md"),
        Milestone("Read the task. It is not in my script, so I will write it down", 40),
        Edit(f"notes/task-{task.id}.md", note),
        HandIn(f"Wrote notes/task-{task.id}.md.", tokens=900),
    )
    return Job(TaskDraft(name=task.subject), agent="", steps=steps)
