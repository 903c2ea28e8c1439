"""The demo's project: its first commit, and the edits that the agents make to it."""

import json
import sys

from flybridge_tui.demo.script import Edit

_RUN_TESTS = json.dumps(f'"{sys.executable}" -B -E -S -m unittest tests.test_refresh', ensure_ascii=False)

FILES = {
    "README.md": "# shop-api\n\nOrders, billing and sign-in for a small web shop.\n",
    ".gitignore": "__pycache__/\n",
    "flybridge.toml": f"[budgets]\ndepth = 2\nagents = 10\ntokens = 600_000\n\n[checks.tests]\nrun = {_RUN_TESTS}\n",
    "shop/__init__.py": "",
    "shop/auth/__init__.py": "",
    "tests/__init__.py": "",
    "shop/settings.py": '''\
"""Settings for every environment."""

DATABASE_URL = "sqlite:///shop.db"
SECRET_KEY = "change-me"
SESSION_HOURS = 12
''',
    "shop/routes.py": '''\
"""Every URL of the shop."""

from shop import orders
from shop.auth import sessions

ROUTES = {
    "POST /login": sessions.log_in,
    "POST /logout": sessions.log_out,
    "GET /orders": orders.list_orders,
    "POST /orders": orders.place_order,
}
''',
    "shop/orders.py": '''\
"""Placing and listing orders."""


def list_orders(request):
    return request.db.orders.where(user_id=request.user.id)


def place_order(request):
    return request.db.orders.insert(user_id=request.user.id, items=request.json["items"])
''',
    "shop/auth/sessions.py": '''\
"""Password sign-in with a session cookie."""

import hmac


def log_in(request):
    user = request.db.users.by_email(request.form["email"])
    if not user or not hmac.compare_digest(user.hash(request.form["password"]), user.password_hash):
        raise PermissionError("wrong email or password")
    request.session["user_id"] = user.id


def log_out(request):
    request.session.clear()
''',
    "shop/billing/plans.py": '''\
"""Which plan a customer is on."""

FREE_ORDERS_PER_MONTH = 5


def plan_of(db, user):
    subscription = db.subscriptions.find(email=user.email)
    return subscription.plan if subscription else "free"
''',
    "shop/templates/sign_in.html": """\
<h1>Sign in</h1>
<form method="post" action="/login">
  <input name="email" type="email" required>
  <input name="password" type="password" required>
  <button>Sign in</button>
</form>
""",
}

PROVIDER_RECORD = Edit(
    "docs/decisions/0007-oauth.md",
    """\
# 7. Sign in with OpenID Connect

We use the authorization code flow with PKCE, against a Keycloak that we run.

- No passwords are stored here.
- Another provider is a change of settings, not of code.
""",
)

TOKEN_STORE = Edit(
    "shop/auth/tokens.py",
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

CALLBACK = Edit(
    "shop/auth/callback.py",
    '''\
"""Where the provider sends the browser back to."""

from shop.auth.refresh import REFRESH_TTL


def callback(request):
    claims = request.provider.exchange(request.query["code"], request.session.pop("verifier"))
    user = request.db.users.by_subject(claims["sub"])
    secret = request.tokens.issue(user.id, request.now + REFRESH_TTL)
    return request.redirect("/orders", cookies={"refresh": secret})
''',
)
CALLBACK_IMPORT = Edit("shop/routes.py", old="from shop.auth import ", new="from shop.auth import callback, ")
CALLBACK_ROUTE = Edit(
    "shop/routes.py",
    old='    "POST /logout"',
    new='    "GET /oauth/callback": callback.callback,\n    "POST /logout"',
)
STATE_CHECK = Edit(
    "shop/auth/callback.py",
    old="def callback(request):\n",
    new="""\
def callback(request):
    if request.query.get("state") != request.session.pop("state"):
        raise PermissionError("this sign-in did not start here")
""",
)

REFRESH = Edit(
    "shop/auth/refresh.py",
    '''\
"""Trading a refresh token for a new one."""

from shop.auth.tokens import TokenStore

REFRESH_TTL = 14 * 24 * 3600


def rotate(store: TokenStore, secret: str, now: float) -> str:
    token = store.find(secret)
    if token is None or token.expires_at <= now:
        raise PermissionError("sign in again")
    return store.issue(token.user_id, now + REFRESH_TTL, token.family)
''',
)
REUSE_DETECTION = Edit(
    "shop/auth/refresh.py",
    old="    return store.issue(",
    new="""\
    if token.used:
        store.revoke(token.family)  # two parties hold it, and we cannot tell which is the thief
        raise PermissionError("this token was already used")
    token.used = True
    return store.issue(""",
)
ROTATION_TESTS = Edit(
    "tests/test_refresh.py",
    """\
import unittest

from shop.auth.refresh import rotate
from shop.auth.tokens import TokenStore


class RotationTest(unittest.TestCase):
    def setUp(self):
        self.store = TokenStore()
        self.first = self.store.issue(user_id=1, expires_at=100)

    def test_an_expired_token_is_refused(self):
        with self.assertRaises(PermissionError):
            rotate(self.store, self.first, now=100)
""",
)
REPLAY_TEST = Edit(
    "tests/test_refresh.py",
    old="    def test_an_expired",
    new="""\
    def test_a_replayed_token_revokes_its_family(self):
        second = rotate(self.store, self.first, now=10)
        with self.assertRaises(PermissionError):
            rotate(self.store, self.first, now=11)
        self.assertIsNone(self.store.find(second))

    def test_an_expired""",
)
SIGN_OUT = Edit(
    "shop/auth/sessions.py",
    old="def log_out(request):\n",
    new="""\
def log_out(request):
    if token := request.tokens.find(request.cookies.get("refresh", "")):
        request.tokens.revoke(token.family)
""",
)

SIGN_IN_PAGE = Edit(
    "shop/templates/sign_in.html",
    old="""\
<form method="post" action="/login">
  <input name="email" type="email" required>
  <input name="password" type="password" required>
  <button>Sign in</button>
</form>
""",
    new="""\
{% if error %}<p role="alert">{{ error }}</p>{% endif %}
<a class="button" href="{{ authorize_url }}">Continue with Shop ID</a>
""",
)
SIGN_IN_ROUTE = Edit("shop/routes.py", old="ROUTES = {\n", new='ROUTES = {\n    "GET /sign-in": "sign_in.html",\n')


def remember_me(days: int) -> Edit:
    return Edit(
        "shop/auth/cookies.py",
        f'''\
"""The cookie that keeps a customer signed in."""

REMEMBER_DAYS = {days}  # with 0, it ends when the browser closes
FLAGS = {{"secure": True, "httponly": True, "samesite": "Lax"}}
''',
    )


ACCOUNT_LINKING = Edit(
    "shop/auth/linking.py",
    '''\
"""Joining a provider's identity to an account from before OAuth."""


def link(db, claims):
    if user := db.users.by_subject(claims["sub"]):
        return user
    if not claims.get("email_verified"):
        raise PermissionError("confirm your email address first")
    user = db.users.by_email(claims["email"].lower()) or db.users.insert(email=claims["email"])
    return db.users.update(user.id, subject=claims["sub"], password_hash=None)
''',
)
BILLING_BY_ID = Edit("shop/billing/plans.py", old="find(email=user.email)", new="find(user_id=user.id)")

SETTINGS_IMPORT = Edit("shop/settings.py", old='environment."""\n', new='environment."""\n\nimport os\n')
SECRETS = Edit(
    "shop/settings.py",
    old='SECRET_KEY = "change-me"\n',
    new="""\
SECRET_KEY = os.environ["SHOP_SECRET_KEY"]
OAUTH_ISSUER = os.environ.get("SHOP_OAUTH_ISSUER", "https://id.shop.example")
OAUTH_CLIENT_SECRET = os.environ["SHOP_OAUTH_CLIENT_SECRET"]
""",
)

RUNBOOK = Edit(
    "docs/runbook.md",
    """\
# When sign-in is down

## The provider does not answer

Customers who are signed in stay so. Check the issuer's health page, then restart it.

## A client secret has leaked

To be written.
""",
)
RUNBOOK_END = Edit(
    "docs/runbook.md", old="To be written.\n", new="Issue a second secret, deploy it, and only then revoke the first.\n"
)

NO_LOGIN_ROUTE = Edit("shop/routes.py", old='    "POST /login": sessions.log_in,\n', new="")
NO_PASSWORDS = Edit(
    "shop/auth/sessions.py",
    old=FILES["shop/auth/sessions.py"].partition("\n\ndef log_out")[0],
    new='"""Signing out."""\n',
)
CHANGELOG = Edit(
    "CHANGELOG.md",
    """\
# 2.0

- Customers sign in with Shop ID. Password sign-in is gone.
- A refresh token works once. Using it again signs that device out.
""",
)
