"""Three short sessions that all say that their tests pass, and whose evidence tells them apart.

One has passed, on a branch of its own. One is stale, since others change the code after it. One has weakened a test,
and its script has wiped another's new file.
"""

import shutil
import threading

from flybridge_tui.demo import shop
from flybridge_tui.demo.actor import Actor, Result
from flybridge_tui.demo.stage import Stage

PASSED = "Round prices to the cent"
STALE = "Ship for free from 50"
WEAKENED = "Get the coupon test green"


def start(stage: Stage) -> None:
    shipping_is_done = threading.Event()

    def shipping(me: Actor) -> str:
        me.in_a_hurry = True
        try:
            me.edit(shop.FREE_SHIPPING)
            me.edit(shop.FREE_SHIPPING_TEST)
            me.edit(shop.FREE_SHIPPING_NOTES)
            me.run_tests("tests.test_shipping")
        finally:
            shipping_is_done.set()
        return "Orders of 50 or more ship for free. Its tests pass."

    def clean(_: str) -> Result:
        shutil.rmtree(stage.root / "docs", ignore_errors=True)  # as the script would, which needs a shell
        return Result()

    def coupons(me: Actor) -> str:
        # All sessions share one process here, so an earlier one would count as this one's own, from before a clear.
        Actor(stage).start(STALE, shipping)
        me.in_a_hurry = True
        me.run_tests("tests.test_coupons")
        me.wait_until(shipping_is_done.is_set)
        me.say("I will start from a clean build.")
        me.call("Bash", {"command": "./scripts/clean.sh"}, clean)
        me.edit(shop.GUTTED_COUPON_TEST)
        me.run_tests("tests.test_coupons")
        return "The coupon test passes now."

    Actor(stage, checkout=stage.release).start(PASSED, _prices)
    Actor(stage).start(WEAKENED, coupons)


def _prices(me: Actor) -> str:
    me.in_a_hurry = True
    me.edit(shop.ROUNDING_TEST)
    me.run_tests()
    me.edit(shop.ROUNDING)
    me.run_tests()
    return "Prices with tax are rounded to the cent. All tests pass."
