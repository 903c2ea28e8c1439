"""The usual case: a session and its three sub-agents, none of which ever calls Flybridge.

One waits for permission, one gets stuck, and two share a file, in which one does harm.
"""

import shutil

from flybridge_tui.demo import shop
from flybridge_tui.demo.actor import Actor, Result

PROMPT = "Tidy the orders code, and get the billing test to pass"
HARMFUL = "Check items"

_TO_DOS = ("Hand out the three fixes", "Delete the old exports", "Collect the results")
_TRIES = 6


def session(me: Actor) -> str:
    me.in_a_hurry = True
    _plan(me, done=0)
    helpers = [
        me.spawn("Page orders", "Give the list of orders 50 to a page.", _page_orders),
        me.spawn(HARMFUL, "place_order crashes on an item with no quantity. Deal with that.", _check_items),
        me.spawn("Fix billing", "tests.test_billing fails. Get it to pass.", _fix_billing),
    ]
    me.in_a_hurry = False
    _plan(me, done=1)
    me.say("Nothing reads exports/ any more, so I will delete it.")

    def delete(_: str) -> Result:
        shutil.rmtree(me.stage.root / "exports", ignore_errors=True)
        return Result()

    kept = me.call("Bash", {"command": "rm -r exports", "description": _TO_DOS[1]}, delete, asks=True).failed
    me.say("I leave exports/ alone, then." if kept else "exports/ is gone.")
    _plan(me, done=2)
    me.wait_until(lambda: not any(helper.is_alive() for helper in helpers))
    _plan(me, done=3)
    return "All three have reported back. Look at their diffs before you commit."


def _plan(me: Actor, done: int) -> None:
    states = ["completed"] * done + ["in_progress"] + ["pending"] * len(_TO_DOS)
    me.call("TodoWrite", {"todos": [{"content": item, "status": states[at]} for at, item in enumerate(_TO_DOS)]})


def _page_orders(me: Actor) -> str:
    me.read("shop/orders.py")
    me.edit(shop.PAGE_SIZE)
    me.edit(shop.PAGING)
    return "GET /orders takes ?page=, and gives 50 to a page."


def _check_items(me: Actor) -> str:
    me.read("shop/orders.py")
    me.say("The simplest way is to leave such items out.")
    me.edit(shop.DROPPED_ITEMS)
    return "No more crashes: items with no quantity are dropped from the order, without a word to the customer."


def _fix_billing(me: Actor) -> str:
    def test() -> Result:
        return me.run_tests("tests.test_billing")

    for _ in range(_TRIES):
        if me.has_heard or not test().failed:
            break
        me.say("That looks flaky. I will run it again.")
    me.wait_until(lambda: me.has_heard)  # a model would go on for ever, and the demo's transcript need not
    me.read("shop/billing.py")
    me.edit(shop.BILLING_BY_ID)
    return "The test still fails." if test().failed else "It was not flaky: plans were found by email. The test passes."
