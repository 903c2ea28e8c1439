"""The facts about some tasks in one checkout, gathered from the board and the journal for the rules. No git runs."""

import math
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

from flybridge.authorship import journal
from flybridge.authorship.grades import Author, Whose
from flybridge.authorship.journal import Version
from flybridge.authorship.weave_builder import agent_of, as_shown
from flybridge.changes.diffs import version_sync
from flybridge.evidence.rules import claims, suite_state
from flybridge.evidence.rules.suite_state import Change, Run
from flybridge.evidence.run_log import RunLog, Said, Source
from flybridge.model.task import UNDONE, Task
from flybridge.model.wording import one_line
from flybridge.model.work_evidence import Flag, SuiteState
from flybridge.sessions.transcripts import agent_facts
from flybridge.store.store import Store

_NAMES = {"person": "you", "git": "git", "undo": "your undo", "unknown": "someone"}
_LEAD_SECONDS = 5  # by which a call's line may precede the hook that begins its task


class WorkFacts:
    def __init__(
        self, store: Store, log: RunLog, checkout: Path, tasks: Sequence[Task], agents: Collection[str], since: float
    ) -> None:
        """Take the tasks with all that lie beneath them. What `agents` did outside any task from `since` on counts."""
        self._store, self._board, self._log = store, store.read(), log
        self.checkout, self.tasks, self._agents, self._since = checkout, tasks, agents, since
        self.ids = frozenset(task.id for task in tasks)
        self.journal = journal.read(store.folder.path, checkout)
        self._names: dict[Author, str] = {}

    @cached_property
    def own_versions(self) -> list[tuple[str, Version]]:
        """Return the versions of files that these tasks have made, or may have, each with its path."""
        whose = Whose(self.ids)
        files = self.journal.files.items()
        return [(path, one) for path, versions in files for one in versions if whose.possibly(one.authors)]

    @property
    def last_activity(self) -> float:
        """Return when these tasks last changed a file, or their agents last ran tests for them."""
        runs = (one.run for one in self._log.runs if one.source.task_id in self.ids and not one.is_check)
        return max([0, *(version.changed_at for _, version in self.own_versions), *(run.started for run in runs)])

    def tests(self, until: float = math.inf, *, is_merged: bool = False) -> SuiteState:
        """Return the state of the tests as it was at `until`."""
        runs = self._runs(until)
        own = [run for run in runs if run.is_own]
        if is_merged and own and not own[-1].by and own[-1].started > max(one.finished_at or 0 for one in self.tasks):
            until = own[-1].started  # that was the merge's own check, after which its trial was taken back
        changes = []
        if own:
            changes = self._changes(own[0].started, until)
        state = suite_state.state_of(runs, changes, self._paths())
        if state.state == "none" and state.needed and (why := self._why_runs_are_unseen()):
            return SuiteState(state="unknown", why=why)
        if state.state == "passed" and not version_sync.is_watched(self._store.folder, self.checkout):
            return self._unless_outdated(state)
        return state

    def alarms(self, until: float = math.inf) -> list[Flag]:
        """Return the flags for bypassed hooks, and for a claim that the runs contradict."""
        flags = []
        for event, source in self._log.bypasses:
            started = event.data.get("started") or event.time
            if self._is_own(source, started) and started <= until:
                text = f"{source.agent} {event.summary}"
                flags.append(Flag(kind="hook_bypassed", text=text, identity=f"event {event.seq:012}"))
        return flags + self._contradicted_claim(until)

    def _contradicted_claim(self, until: float) -> list[Flag]:
        runs = [run for run in self._runs(until) if run.is_own]
        if not suite_state.standing_failures(runs):
            return []
        for said in sorted(self._closing_words(), key=lambda said: said.time):
            speaker = said.source.agent
            its_runs = [run for run in runs if run.result != "failed" or self._answers_for(speaker, run.by)]
            if said.time <= until and (found := claims.contradiction(said.words, said.time, its_runs)):
                claim, run = found
                text = f'{speaker} said "{one_line(claim, 120)}", but `{one_line(run.command, 80)}` had failed'
                return [Flag(kind="claim_contradicted", text=text, identity=f"words at {said.time:.3f}")]
        return []

    def _answers_for(self, speaker: str, runner: str) -> bool:
        """True if a run is the speaker's, its sub-agents' or a check's."""
        return runner in ("", speaker) or any(above.name == speaker for above in self._board.ancestors(runner))

    def _closing_words(self) -> list[Said]:
        said = [one for one in self._log.loose_words if self._is_own(one.source, one.time)]
        for task in self.tasks:
            if task.finished_at and task.status in ("completed", "in_review") and task.summary:
                words = task.summary
                if task.report and task.report.tests_status == "passed":
                    words += "\nTests passed."
                source = Source(self._board.present_name(task.owner), task.id, self.checkout)
                said.append(Said(words, task.finished_at, source))
        return said

    def _runs(self, until: float) -> list[Run]:
        here = (one for one in self._log.runs if one.source.checkout == self.checkout and one.run.started <= until)
        runs = [one.run._replace(is_own=self._is_own(one.source, one.run.started)) for one in here]
        if failure := next((run for run in runs if run.is_own and run.result == "failed"), None):
            return suite_state.without_detours(runs, self._changes(failure.started, until))
        return runs

    def _is_own(self, source: Source, time: float) -> bool:
        if source.task_id:
            return source.task_id in self.ids
        return source.agent in self._agents and time >= self._since

    def _changes(self, after: float, until: float) -> list[Change]:
        changes = []
        for path, versions in self.journal.files.items():
            for version in versions:
                authors = [author for author in version.authors if author.kind != "earlier"]
                if after < version.changed_at <= until and authors:
                    names = list(dict.fromkeys(map(self._name_of, authors)))
                    is_own = any(name in self._agents for name in names)
                    by = " or ".join(names)
                    changes.append(Change(as_shown(path), version.changed_at, version.old, version.new, by, is_own))
        return changes

    def _name_of(self, author: Author) -> str:
        if author not in self._names:
            name = _NAMES.get(author.kind, author.name)
            if author.kind == "agent" and (agent := agent_of(self._board, author)):
                name = agent.name
            elif author.kind == "person" and not all(agent.hooks for agent in self._board.agents()):
                name = _NAMES["unknown"]  # an agent without hooks looks like the person
            self._names[author] = name
        return self._names[author]

    def _paths(self) -> list[str] | None:
        """Return the files that the tasks have changed, or None if they are not known."""
        paths = []
        for task in (task for task in self.tasks if task.started_at and not task.piece and task.reason != UNDONE):
            if task.finished_at and task.changes and not (task.changes.unavailable or task.changes.missing):
                paths += [path for file in task.changes.files for path in (file.path, file.old_path) if path]
            elif not task.finished_at and version_sync.is_followed(self._board, self.journal, task):
                paths += self.journal.paths(Whose(frozenset([task.id])))
            else:
                return None
        return paths

    def _why_runs_are_unseen(self) -> str:
        for name in sorted(self._agents):
            if (agent := self._board.find_agent(name)) is None:
                return f"no hook has seen {name}"
            if why := agent_facts.why_unread(self._store, agent):
                return f"the runs of {name} cannot be seen. {why.removesuffix('.')}"
        return ""

    def _unless_outdated(self, state: SuiteState) -> SuiteState:
        """Return a pass in a checkout that no hook follows, unless an agent has been at work there since."""
        later = self._board.history.last_seq_before(state.time or 0)
        events = self._board.history.events(types=["task.started", "task.completed", "task.failed"], after=later)
        tasks = (self._board.get(Task, event.task_id or 0) for event in events if event.task_id not in self.ids)
        others = [task for task in tasks if task and self._store.folder.checkout_of(task) == self.checkout]
        if others or any(task.status == "in_progress" for task in self.tasks):
            why = f"{state.command} passed, but no hook follows what has changed since"
            return state.model_copy(update={"state": "unknown", "why": why})
        return state


def start_of(tasks: Sequence[Task]) -> float:
    """Return the time from which on events may concern these tasks."""
    return min((task.created_at or task.started_at or 0 for task in tasks), default=0) - _LEAD_SECONDS
