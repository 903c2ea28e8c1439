"""Put each shape of `shapes.py` to the real hook in each kind of tree, run it there, and print how often it was right.

Nothing from a transcript is run. `--transcripts` only counts which of their shell commands the guard would look into.
"""

import argparse
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

from flybridge.store import error_log
from tests.bench.discards import common_path, restoring
from tests.bench.discards.scenes import TREES, Scene
from tests.bench.discards.shapes import ALIKE, SEEN


class Case(NamedTuple):
    tree: str
    stage: str
    command: str
    was_stopped: bool
    is_loss: bool


def cases(folder, trees=tuple(TREES), containing=""):
    """Yield the outcome of each shape in each of these trees."""
    for stage in SEEN:
        commands = [command for command in (*SEEN[stage], *ALIKE[stage]) if containing in command]
        for tree in trees if commands else ():
            scene = Scene(Path(tempfile.mkdtemp(dir=folder)).resolve(), tree, stage)
            for command in commands:
                scene.reset()
                was_stopped = scene.is_stopped(command)
                assert error_log.since(str(scene.project / ".flybridge"), 0) == [], command
                scene.run(command)
                yield Case(tree, stage, command, was_stopped, scene.has_lost_others_work())


def _row(measure, outcomes, target):
    return (
        f"| {measure} | {sum(outcomes) / max(len(outcomes), 1):.1%} ({sum(outcomes)} of {len(outcomes)}) | {target} |"
    )


def _measure_restoring(folder, trees, containing):
    outcomes = []
    for case in restoring.cases(folder, trees, containing):
        outcomes.append(case)
        if case.is_queued != case.is_loss or not case.is_restored:
            print(case, flush=True)
    losses = [case for case in outcomes if case.is_loss]
    print("\n| Measure | Figure | Target |\n|---|---|---|")
    print(_row("Real losses that entered the queue", [case.is_queued for case in losses], ""))
    print(_row("Real losses that were restored", [case.is_restored for case in losses], "100%"))
    print(_row("Other cases that entered the queue", [case.is_queued for case in outcomes if not case.is_loss], "0"))


def main():
    parser = argparse.ArgumentParser("python -m tests.bench.discards", description=__doc__)
    parser.add_argument("--tree", action="append", choices=TREES, help="only in this kind of tree")
    parser.add_argument("--containing", default="", metavar="TEXT", help="only the shapes with this text")
    parser.add_argument(
        "--transcripts", type=Path, metavar="FOLDER", help="only count the commands in its .jsonl files"
    )
    parser.add_argument("--restoring", action="store_true", help="ask nothing, and restore what is wiped")
    given = parser.parse_args()
    if given.transcripts:
        print(*common_path.table(given.transcripts), sep="\n")
        return
    outcomes = []
    with tempfile.TemporaryDirectory() as folder:
        for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_", "CLAUDE", "FLYBRIDGE_"))]:
            del os.environ[name]
        os.environ |= {"HOME": tempfile.mkdtemp(dir=folder), "GIT_CONFIG_NOSYSTEM": "1"}
        if given.restoring:
            _measure_restoring(Path(folder), given.tree or tuple(TREES), given.containing)
            return
        for case in cases(folder, given.tree or tuple(TREES), given.containing):
            outcomes.append(case)
            if case.was_stopped != case.is_loss:
                fault = "Missed" if case.is_loss else "Asked for nothing"
                print(f"{fault}: {case.command!r} ({case.tree}, {case.stage})", flush=True)
    losses = [case for case in outcomes if case.is_loss]
    print("\n| Measure | Figure | Target |\n|---|---|---|")
    print(_row("Real losses that were asked about", [case.was_stopped for case in losses], "≥ 95%"))
    seen = [case.was_stopped for case in losses if case.command in SEEN[case.stage]]
    print(_row("Those of them whose shape occurs in real sessions", seen, ""))
    print(_row("Other cases that were asked about", [case.was_stopped for case in outcomes if not case.is_loss], "0"))


if __name__ == "__main__":
    main()
