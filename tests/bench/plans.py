"""Seeded plans of any size, with the text, edges and progress of a real project. Every product gets the same one."""

import random
from typing import NamedTuple

WORKFLOW_TASKS = 100
_VERBS = "Add Fix Move Cache Validate Document Remove Split Retry Index Test Translate".split()  # noqa: SIM905
_THINGS = (  # noqa: SIM905
    "invoice token session webhook checkout search export avatar ledger coupon shipment refund password locale "
    "catalogue review basket address tax report queue audit 登录 订单"
).split()
_PARTS = "route table form job client schema page worker migration limit".split()  # noqa: SIM905


class Planned(NamedTuple):
    id: int
    subject: str
    description: str
    dependencies: list[int]
    priority: int
    area: str
    done: bool


def sentence(dice):
    words = dice.choice(_VERBS), dice.choice(_THINGS), dice.choice(_PARTS), dice.choice(_THINGS), dice.choice(_PARTS)
    return "{} the {} {} so that the {} {} keeps working under load.".format(*words)


def plan(size):
    """In each workflow the first six tenths are done, and a task depends on up to three of the twenty before it."""
    dice = random.Random(size)
    tasks = []
    for number in range(1, size + 1):
        place = (number - 1) % WORKFLOW_TASKS
        earlier = range(number - min(place, 20), number)
        thing = dice.choice(_THINGS)
        tasks.append(
            Planned(
                number,
                f"{dice.choice(_VERBS)} the {thing} {dice.choice(_PARTS)} {number}",
                " ".join(sentence(dice) for _ in range(dice.randint(2, 12))),
                sorted(dice.sample(earlier, min(len(earlier), dice.randint(0, 3)))),
                dice.choice((1, 2, 2, 2, 3)),
                f"src/{thing}/",
                done=place < WORKFLOW_TASKS * 0.6,
            )
        )
    return tasks
