"""Measure Flybridge through real processes, and print the table of docs/performance.md."""

import argparse
import compileall
import os
import platform
import tempfile
from pathlib import Path

import flybridge
import flybridge_tui
from tests.bench import authorship, commands, dashboard, large, overview, peers, server, transcripts
from tests.bench.figures import HEADING

PARTS = {
    part.__name__: part
    for part in (
        *(
            server.calls,
            server.start,
            server.postgres,
            large.rebuild,
            large.importing,
            commands.hooks,
            commands.snapshot,
        ),
        *(commands.versions, authorship.authorship),
        *(dashboard.first_frame, dashboard.screen, dashboard.review, dashboard.prompts, dashboard.load),
        overview.overview,
        transcripts.transcripts,
    )
}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("--only", nargs="*", choices=PARTS, default=list(PARTS), help="these parts alone")
    parser.add_argument("--sizes", nargs="+", type=int, default=[1_000, 10_000, 100_000], help="tasks on the boards")
    parser.add_argument("--soak", type=int, default=120, metavar="SECONDS", help="how long 50 agents write")
    parser.add_argument("--peers", action="store_true", help="also install three peers from npm and measure them")
    parser.add_argument("--scratch", type=Path, help="keep boards and peers here for the next run")
    parser.add_argument("--history", default=".", metavar="REPOSITORY", help="whose commits are played as agents")
    run = parser.parse_args()
    run.largest = max(run.sizes)
    run.usual = 10_000 if 10_000 in run.sizes else run.largest
    for package in (flybridge, flybridge_tui):  # as installing a wheel does, and as every library here has been
        compileall.compile_dir(package.__path__[0], quiet=1)
    with tempfile.TemporaryDirectory(prefix="flybridge-bench-") as temporary:
        run.scratch = (run.scratch or Path(temporary)).resolve()
        run.scratch.mkdir(parents=True, exist_ok=True)
        if run.peers:
            peers.install(run.scratch)
        print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n\n{HEADING}")
        for name in run.only:
            _leave_home(Path(temporary, name))  # or the overview would list the boards of earlier parts
            for row in PARTS[name](run):
                print(row, flush=True)
        if run.peers:
            _leave_home(Path(temporary, "peers"))
            print("", *peers.table(run), sep="\n")


def _leave_home(scratch_home):
    scratch_home.mkdir()
    for name in list(os.environ):
        if name.startswith(("FLYBRIDGE_", "XDG_", "CLAUDE_")):
            del os.environ[name]
    os.environ["HOME"] = str(scratch_home)


main()
