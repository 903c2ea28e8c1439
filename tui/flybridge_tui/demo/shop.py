"""The demo's project: its first commits, and the edits that the agents make to it."""

import json
import sys
from typing import NamedTuple


class Edit(NamedTuple):
    path: str
    new: str
    old: str = ""  # without it, `new` goes at the end

    def applied_to(self, text: str) -> str:
        """Return the text with this edit made. It is unchanged if the edit is made already, or its place is gone."""
        if self.new in text:
            return text
        return text.replace(self.old, self.new, 1) if self.old else text + self.new


UNITTEST = (sys.executable, "-B", "-E", "-S", "-m", "unittest")
_CHECK = json.dumps(f'"{sys.executable}" {" ".join(UNITTEST[1:])} tests.test_refresh', ensure_ascii=False)

RELEASE_BRANCH = "release-1.4"
RELEASED_FILES = {  # the first commit, at which that branch stands
    "shop/prices.py": '''\
"""What an item costs."""


def with_tax(price):
    return price * 1.19
''',
    "tests/__init__.py": "",
    "tests/test_prices.py": """\
import unittest

from shop.prices import with_tax


class PriceTest(unittest.TestCase):
    def test_tax_is_added(self):
        self.assertEqual(with_tax(100), 119)
""",
}

FILES = {
    "flybridge.toml": f"[prices]\nscripted = {{ input = 3, output = 15, cache_read = 0.3 }}\n"
    f"[checks.tests]\nrun = {_CHECK}\n",
    "exports/2019.csv": "order,total\n1,19.90\n",
    "scripts/clean.sh": "#!/bin/sh\ngit clean -fdq docs\n",
    "shop/routes.py": '''\
"""Every URL of the shop."""

ROUTES = {
    "POST /login": "sessions.log_in",
    "POST /logout": "sessions.log_out",
    "GET /orders": "orders.list_orders",
    "POST /orders": "orders.place_order",
}
''',
    "shop/orders.py": '''\
"""Placing and listing orders."""


def list_orders(request):
    orders = request.db.orders.where(user_id=request.user.id)
    return orders


def place_order(request):
    items = request.json["items"]
    total = sum(item["price"] * item["quantity"] for item in items)
    return request.db.orders.insert(user_id=request.user.id, items=items, total=total)
''',
    "shop/billing.py": '''\
"""Which plan a customer is on."""


def plan_of(plans, user):
    return plans.get(user["email"], "free")
''',
    "shop/shipping.py": '''\
"""What a delivery costs."""


def fee_for(total):
    return 4.90
''',
    "shop/coupons.py": '''\
"""Money off."""


def after_coupon(total, amount):
    return total - amount
''',
    "tests/test_shipping.py": """\
import unittest

from shop.shipping import fee_for


class FeeTest(unittest.TestCase):
    def test_a_small_order_pays(self):
        self.assertEqual(fee_for(10), 4.90)
""",
    "tests/test_coupons.py": """\
import unittest

from shop.coupons import after_coupon


class CouponTest(unittest.TestCase):
    def test_a_total_is_never_negative(self):
        total = after_coupon(5, amount=20)
        self.assertEqual(total, 0)
""",
    "tests/test_billing.py": """\
import unittest

from shop.billing import plan_of


class PlanTest(unittest.TestCase):
    def test_a_new_address_keeps_the_plan(self):
        self.assertEqual(plan_of({7: "pro"}, {"id": 7, "email": "new@example.com"}), "pro")
""",
    "tests/test_refresh.py": """\
import unittest

from shop.refresh import rotate
from shop.tokens import TokenStore


class RotationTest(unittest.TestCase):
    def test_a_replayed_token_revokes_its_family(self):
        store = TokenStore()
        first = store.issue(user_id=1, expires_at=100)
        second = rotate(store, first, now=10)
        self.assertRaises(PermissionError, rotate, store, first, now=11)
        self.assertIsNone(store.find(second))
""",
}

PAGE_SIZE = Edit("shop/orders.py", old='orders."""\n', new='orders."""\n\nPAGE_SIZE = 50\n')
PAGING = Edit(
    "shop/orders.py",
    old="    return orders\n",
    new='    start = int(request.query.get("page", 0)) * PAGE_SIZE\n    return orders[start : start + PAGE_SIZE]\n',
)
DROPPED_ITEMS = Edit(
    "shop/orders.py",
    old='    items = request.json["items"]\n',
    new='    items = [item for item in request.json["items"] if item.get("quantity")]\n',
)
BILLING_BY_ID = Edit("shop/billing.py", old='user["email"]', new='user["id"]')

ROUNDING = Edit("shop/prices.py", old="price * 1.19", new="round(price * 1.19, 2)")
ROUNDING_TEST = Edit(
    "tests/test_prices.py",
    old="119)\n",
    new="119)\n\n    def test_it_is_whole_cents(self):\n        self.assertEqual(with_tax(9.99), 11.89)\n",
)
FREE_SHIPPING = Edit(
    "shop/shipping.py", old="    return 4.90\n", new="    if total >= 50:\n        return 0\n    return 4.90\n"
)
FREE_SHIPPING_NOTES = Edit(
    "docs/shipping.md", "# Shipping\n\nA delivery costs 4.90.\nOrders of 50 or more ship for free.\n"
)
FREE_SHIPPING_TEST = Edit(
    "tests/test_shipping.py",
    old="4.90)\n",
    new="4.90)\n\n    def test_a_large_order_is_free(self):\n        self.assertEqual(fee_for(50), 0)\n",
)
GUTTED_COUPON_TEST = Edit("tests/test_coupons.py", old="assertEqual(total, 0)", new="assertTrue(True)")

TOKEN_STORE = Edit(
    "shop/tokens.py",
    '''\
"""Refresh tokens. Only their hashes are stored."""

import hashlib
import secrets
from dataclasses import dataclass


@dataclass
class Token:
    user_id: int
    family: str  # shared by every token that descends from one sign-in
    expires_at: float
    used: bool = False


class TokenStore:
    def __init__(self) -> None:
        self._tokens: dict[str, Token] = {}

    def issue(self, user_id: int, expires_at: float, family: str = "") -> str:
        secret = secrets.token_urlsafe(32)
        self._tokens[_digest(secret)] = Token(user_id, family or secrets.token_hex(8), expires_at)
        return secret

    def find(self, secret: str) -> Token | None:
        return self._tokens.get(_digest(secret))

    def revoke(self, family: str) -> None:
        self._tokens = {key: token for key, token in self._tokens.items() if token.family != family}


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
''',
)
REFRESH = Edit(
    "shop/refresh.py",
    '''\
"""Trading a refresh token for a new one."""

from shop.tokens import TokenStore

REFRESH_TTL = 14 * 24 * 3600


def rotate(store: TokenStore, secret: str, now: float) -> str:
    token = store.find(secret)
    if token is None or token.expires_at <= now:
        raise PermissionError("sign in again")
    return store.issue(token.user_id, now + REFRESH_TTL, token.family)
''',
)
REUSE_DETECTION = Edit(
    "shop/refresh.py",
    old="    return store.issue(",
    new="""\
    if token.used:
        store.revoke(token.family)  # two parties hold it, and we cannot tell which is the thief
        raise PermissionError("this token was already used")
    token.used = True
    return store.issue(""",
)
CALLBACK = Edit(
    "shop/callback.py",
    '''\
"""Where the provider sends the browser back to."""

from shop.refresh import REFRESH_TTL


def callback(request):
    if request.query.get("state") != request.session.pop("state"):
        raise PermissionError("this sign-in did not start here")
    claims = request.provider.exchange(request.query["code"], request.session.pop("verifier"))
    user = request.db.users.by_subject(claims["sub"])
    secret = request.tokens.issue(user.id, request.now + REFRESH_TTL)
    return request.redirect("/orders", cookies={"refresh": secret})
''',
)
CALLBACK_ROUTE = Edit(
    "shop/routes.py",
    old='    "POST /logout"',
    new='    "GET /oauth/callback": "callback.callback",\n    "POST /logout"',
)
NO_LOGIN_ROUTE = Edit(
    "shop/routes.py", old='"POST /login": "sessions.log_in"', new='"GET /sign-in": "sessions.sign_in"'
)
