"""Wiping work in ways that no parser can foresee, and seeing what the queue makes of it."""

import itertools

from flybridge.board.queue import queue_items
from flybridge.wipes import examination, restores, watch
from tests.support.projects import write

SHOP = "def total(items):\n    return sum(items)\n\n\ndef tax(price):\n    return price * 0.2\n"
DISCOUNT = "\n\ndef discount(price, percent):\n    return price - price * percent / 100\n"
_numbers = itertools.count()


def script_for(project, commands):
    """Return a command line that runs these commands from a file outside the project."""
    return f"sh {write(project.parent, f'scripts{next(_numbers)}/reset.sh', commands)}"


def by_script(member, commands):
    member.run(script_for(member.project, commands))


def add_discount(member):
    member.edit("shop.py", "price * 0.2\n", "price * 0.2\n" + DISCOUNT)


def wipes(client):
    """Return the queue's items for wipes."""
    watch.catch_up(client.store)
    return [need for need in queue_items.needs(client.board) if need.kind == "wipe"]


def all_wipes(client):
    """Return the alerts of all wipes, those outside the queue too."""
    watch.catch_up(client.store)
    return examination.wipes_on(client.board)


def restore(client):
    """Restore the one wipe in the queue, and return the report."""
    [need] = wipes(client)
    return restores.restore(client.person, need.id)


def text_of(file):
    return file.read_text(encoding="utf-8")
