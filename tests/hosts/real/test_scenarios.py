"""The manual's table of what each host can do says what the tests run."""

from importlib import import_module
from pathlib import Path

from tests.hosts.real.scenarios import HOSTS, MANUAL, SCENARIOS, manual, tested


def test_the_manual_has_the_table():
    assert MANUAL.read_text(encoding="utf-8") == manual(), "run `python -m tests.hosts.real.scenarios`"


def test_every_tick_has_a_test_and_every_gap_one_reason():
    for file in Path(__file__).parent.glob("test_*.py"):
        import_module(f"tests.hosts.real.{file.stem}")
    for host in HOSTS:
        ticked = [name for name in SCENARIOS if (name, host.name) in tested]
        assert sorted([*ticked, *host.cannot, *host.untested]) == sorted(SCENARIOS), host.name
