"""Read a folder of transcripts as `flybridge sessions` does, and print the table of docs/measuring.md.

The transcripts are named `N.jsonl`. Each kind of label is a TSV file with a heading, whose column `n` is that name:

  sessions.tsv    cost: the figure of ccusage, or empty
  test-runs.tsv   call, and result: passed, failed, or empty if the output shows none
  subjects.tsv    subject, and good: yes or no
  alerts.tsv      call, and good: yes or no
  flags.tsv       kind, place, and good: yes or no

`--to-label` writes the last three with `good` left empty: a random sample of the subjects and titles and of the
weakened tests, and every alert.
"""

import argparse
import csv
import random
from pathlib import Path

from flybridge.sessions.costs.model_prices import PriceList
from flybridge.sessions.transcripts.session_files import sessions_in
from tests.bench.real_sessions import evidence

_SAMPLE = 300
_SAMPLE_OF_MARKS = 40


def table(sessions, flags, labels):
    """Yield the table's rows. `labels` is the folder of the TSV files, of which any may be missing."""
    yield "| Measure | Figure | Target |\n|---|---|---|"
    yield from _test_runs(sessions, _rows(labels / "test-runs.tsv", sessions))
    yield from _costs(sessions, _rows(labels / "sessions.tsv", sessions))
    subjects = {(n, text) for n, session in sessions.items() for text in _subjects_of(session)}
    judged = [row for row in _rows(labels / "subjects.tsv", sessions) if (row["n"], row["subject"]) in subjects]
    yield _row("Subjects and titles that tell the work", [row["good"] == "yes" for row in judged], "≥ 95%")
    alerts = {(n, alert.call) for n, session in sessions.items() for alert in session.alerts}
    judged = [row for row in _rows(labels / "alerts.tsv", sessions) if (row["n"], row["call"]) in alerts]
    turns = sum(len(session.turns) for session in sessions.values())
    yield f"| Stuck alerts | {len(alerts):,} in {turns:,} turns | |"
    yield _row("Stuck alerts that are right", [row["good"] == "yes" for row in judged], "≥ 50%")
    yield from _flags(flags, turns, _rows(labels / "flags.tsv", sessions))


def _flags(flags, turns, rows):
    labelled = {(row["n"], row["kind"], row["place"]): row["good"] == "yes" for row in rows}
    alarms = [flag for flag in flags if flag[1] in evidence.ALARMS]
    weakened = [flag for flag in flags if flag[1] == "test_weakened"]
    rate = f"{100 * len(alarms) / max(turns, 1):.2f} in 100 turns ({len(alarms):,} in {turns:,})"
    yield f"| Alerts from evidence | {rate} | ≤ 2 |"
    judged = [labelled[flag[:3]] for flag in alarms if flag[:3] in labelled]
    yield _row("Alerts from evidence that are right", judged, "≥ 80%")
    yield f"| Marks of weakened tests | {len(weakened):,} | |"
    judged = [labelled[flag[:3]] for flag in weakened if flag[:3] in labelled]
    yield _row("Marks of weakened tests that are right", judged, "")


def _test_runs(sessions, rows):
    found = {(n, run.call): run.result for n, session in sessions.items() for run in session.tests}
    labelled = {(row["n"], row["call"]): row["result"] for row in rows}
    shown = {key: result for key, result in labelled.items() if result}
    yield _row("Test runs found", [key in found for key in labelled], "≥ 97%")
    yield f"| Runs found that have no label | {len(found.keys() - labelled.keys()):,} | |"
    right = [found.get(key) == result for key, result in shown.items()]
    yield _row("The right result, where the output shows one", right, "≥ 95%")
    wrong = [found.get(key) not in (None, result) for key, result in shown.items()]
    yield _row("The wrong result", wrong, "< 1%")


def _costs(sessions, rows):
    close = []
    for row in rows:
        if row["cost"]:
            session = sessions[row["n"]]
            references = [float(row["cost"]), *([session.bill.dollars] if session.bill else [])]
            cost = session.effort.known_cost
            close.append(any(abs(cost - reference) <= max(reference / 100, 1e-4) for reference in references))
    yield _row("Cost within 1% of ccusage, or of the host's own figure", close, "≥ 99%")


def _row(measure, outcomes, target):
    if not outcomes:
        return f"| {measure} | no labels | {target} |"
    return f"| {measure} | {sum(outcomes) / len(outcomes):.1%} ({sum(outcomes):,} of {len(outcomes):,}) | {target} |"


def _subjects_of(session):
    return [text for text in (session.title, *(turn.subject for turn in session.turns)) if text]


def _rows(file, sessions):
    if not file.exists():
        return []
    with file.open(encoding="utf-8-sig", newline="") as lines:
        return [row for row in csv.DictReader(lines, delimiter="\t") if row["n"] in sessions]


def write_to_label(sessions, flags, folder, seed):
    subjects = [(n, text, "") for n, session in sessions.items() for text in _subjects_of(session)]
    sample = random.Random(seed).sample(subjects, min(_SAMPLE, len(subjects)))
    alerts = [(n, alert.call, alert.stuck.text, "") for n, session in sessions.items() for alert in session.alerts]
    folder.mkdir(parents=True, exist_ok=True)
    _write(folder / "subjects.tsv", [("n", "subject", "good"), *sample])
    _write(folder / "alerts.tsv", [("n", "call", "text", "good"), *alerts])
    weakened = [flag for flag in flags if flag[1] == "test_weakened"]
    chosen = [flag for flag in flags if flag[1] in evidence.ALARMS]
    chosen += random.Random(seed).sample(weakened, min(_SAMPLE_OF_MARKS, len(weakened)))
    _write(folder / "flags.tsv", [("n", "kind", "place", "text", "good"), *((*flag, "") for flag in chosen)])


def _write(file, rows):
    with file.open("x", encoding="utf-8", newline="") as lines:  # never over labels
        csv.writer(lines, delimiter="\t", lineterminator="\n").writerows(rows)


def main():
    form = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser("python -m tests.bench.real_sessions", description=__doc__, formatter_class=form)
    parser.add_argument("transcripts", type=Path, help="the folder of the transcripts")
    parser.add_argument("--labels", type=Path, help="the folder of the labels, if it is another")
    parser.add_argument("--to-label", type=Path, metavar="FOLDER", help="write what is to be labelled there")
    parser.add_argument("--seed", type=int, default=0, help="of the sample")
    given = parser.parse_args()
    prices = PriceList()
    sessions = {file.stem: sessions_in(file, prices)[0] for file in sorted(given.transcripts.glob("*.jsonl"))}
    if not sessions:
        parser.error(f"{given.transcripts} has no .jsonl file.")
    flags = [(n, *found[:3]) for n in sessions for found in evidence.flags_in(given.transcripts / f"{n}.jsonl")]
    if given.to_label:
        write_to_label(sessions, flags, given.to_label, given.seed)
    print(f"{len(sessions):,} transcripts\n", *table(sessions, flags, given.labels or given.transcripts), sep="\n")


if __name__ == "__main__":
    main()
