"""A session in brief, from its transcript's entries: its title, turns, test runs and cost. It needs no board.

The rules are the very ones that the dashboard follows.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from flybridge.hosts.transcript_entries import Bill, Call, Entry, Opening, Prompt, Result, Title, Usage, Words
from flybridge.model.effort import Effort
from flybridge.sessions.call_watch import CallWatch
from flybridge.sessions.costs.bills import SessionBill
from flybridge.sessions.costs.model_prices import PriceList
from flybridge.sessions.costs.sums import Sums
from flybridge.sessions.stuck import Stuck
from flybridge.sessions.subjects.offers import offers_in
from flybridge.sessions.subjects.turn_subjects import as_title, subject_of
from flybridge.sessions.test_runs.tracker import TestRun


class Turn(NamedTuple):
    time: float | None
    subject: str


class StuckAlert(NamedTuple):
    time: float | None
    call: str  # the id of the call whose result raised it
    stuck: Stuck


@dataclass
class SessionSummary:
    host: str
    id: str = ""
    project: str = ""  # the folder in which it was started
    started: float | None = None
    host_title: Title | None = None
    first_topic: str = ""
    turns: list[Turn] = field(default_factory=list)
    tests: list[TestRun] = field(default_factory=list)
    alerts: list[StuckAlert] = field(default_factory=list)
    effort: Effort = field(default_factory=Effort)
    bill: SessionBill | None = None

    @property
    def title(self) -> str:
        """Return the host's title, or else the first subject that tells the work."""
        if self.host_title:
            return as_title(self.host_title.text)
        if self.turns and not self.first_topic:
            return self.turns[0].subject
        return self.first_topic


def summarise(host: str, entries: Iterable[Entry], prices: PriceList) -> SessionSummary:
    """Return the summary of one agent's entries. Its effort is that of the requests, without the host's bill."""
    summariser = _Summariser(SessionSummary(host), prices)
    for entry in entries:
        summariser.take(entry)
    return summariser.finish()


class _Summariser:
    def __init__(self, summary: SessionSummary, prices: PriceList) -> None:
        self._summary, self._prices = summary, prices
        self._calls, self._sums = CallWatch(), Sums()
        self._topic = self._closing_words = ""
        self._is_stuck = False
        self._latest_time = time.time()

    def take(self, entry: Entry) -> None:
        summary = self._summary
        summary.started = summary.started or entry.time
        self._latest_time = entry.time or self._latest_time
        if isinstance(entry, Usage):
            self._sums.add(entry, self._prices.list_cost(entry, self._latest_time))
            if summary.bill:
                summary.bill = summary.bill._replace(is_current=False)
        elif isinstance(entry, Words):
            self._closing_words = entry.text
        elif isinstance(entry, Bill):
            summary.bill = SessionBill(entry.dollars, is_current=True)
        elif isinstance(entry, Title):
            if entry.replaces(summary.host_title):
                summary.host_title = entry
        elif isinstance(entry, Opening):
            summary.id, summary.project = entry.session_id, summary.project or entry.folder
        elif isinstance(entry, Prompt):
            if entry.message_id is None:
                self._begin_turn(entry)
        else:
            self._watch(entry)

    def finish(self) -> SessionSummary:
        self._summary.tests += self._calls.tests.unfinished()
        self._summary.effort = self._prices.priced(self._sums.effort())
        return self._summary

    def _begin_turn(self, prompt: Prompt) -> None:
        subject, self._topic = subject_of(prompt.text, self._topic, offers_in(self._closing_words))
        self._closing_words, self._is_stuck = "", False
        self._calls.take(prompt)
        self._summary.first_topic = self._summary.first_topic or self._topic
        if subject:
            self._summary.turns.append(Turn(prompt.time, subject))

    def _watch(self, entry: Entry) -> None:
        outcome = self._calls.take(entry)
        if isinstance(outcome, TestRun):
            self._summary.tests.append(outcome)
        if isinstance(entry, Call):
            self._sums.calls += 1
        elif isinstance(entry, Result):
            self._sums.failures += bool(entry.failed)
            stuck = self._calls.stuck()
            if stuck and not self._is_stuck:
                self._summary.alerts.append(StuckAlert(entry.time, entry.call_id, stuck))
            self._is_stuck = stuck is not None
