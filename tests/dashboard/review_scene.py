"""Uncommitted work of two sessions and a finished sub-agent, with a lock file."""

from tests.support.crews import Member
from tests.support.projects import commit_all, write

CART = '''"""The cart."""

import os


def total(items):
    """Add up the prices.

    A price is in cents, and is never None.
    It may be zero, for a gift.
    Nothing is rounded here.
    """
    return sum(item.price for item in items)


''' + "\n\n".join(f"def rule_{number}(cart):\n    return cart.size > {number}\n" for number in range(12))
TESTS = "\n\n".join(f"def test_rule_{number}():\n    assert rule_{number}(FULL)\n" for number in range(16))


def set_review_scene(client, project):
    write(project, "shop/cart.py", CART)
    write(project, "docs/cart.md", "# The cart\n\nIt adds up prices.\n")
    write(project, "go.sum", "example.org/money v1 h1:a\n")
    commit_all(project)
    ann, bob = Member(client, "ann"), Member(client, "bob")
    ann.edit("shop/cart.py", "Nothing is rounded here.", "Nothing is rounded if it is not asked for.")
    ann.edit("shop/cart.py", "cart.size > 5\n", "cart.size >= 5\n")
    bob.edit("shop/cart.py", "cart.size > 11\n", "cart.size > 11\n\n\nDEBUG = True\n")
    bob.edit("docs/cart.md", "prices.", "prices, in cents.")
    bob.edit("go.sum", "v1 h1:a", "v2 h1:b")
    ann.before(None, "Agent", description="tester", prompt="Write tests")
    ann.start("id-tester")
    ann.write("id-tester", "tests/test_cart.py", TESTS)
    ann.fire("SubagentStop", "id-tester", last_assistant_message="Written.")
    ann.after()
    return ann, bob
