"""The demo's story: who does what, and what goes wrong.

Nothing depends on the two tasks that only the person can finish, so the story runs to its end unattended.
"""

from flybridge.model.drafts import TaskDraft
from flybridge.model.task import RelatedFile
from flybridge_tui.demo import shop
from flybridge_tui.demo.script import (
    Ask,
    Crash,
    Decision,
    HandIn,
    Issue,
    Job,
    Milestone,
    Read,
    Spawn,
    Story,
    Talk,
)

_ROUTES = RelatedFile(path="shop/routes.py", type="TO_MODIFY", description="The table of URLs")

PROVIDER = Job(
    TaskDraft(
        name="Choose the provider", description="Pick an OAuth provider and record why.", areas=("docs/decisions/",)
    ),
    agent="lead",
    opening=True,
    steps=(
        Decision(
            "library_choice",
            question="Which provider?",
            chosen="Keycloak, over OpenID Connect",
            reasoning="It speaks a standard, so another provider is a change of settings.",
            options_considered=("Keycloak, over OpenID Connect", "A hosted identity service", "Our own OAuth server"),
            trade_offs="We run and patch one more service.",
        ),
        shop.PROVIDER_RECORD,
        HandIn("Keycloak, with the code flow and PKCE.", tokens=8_400),
    ),
)

TOKENS = Job(
    TaskDraft(
        name="Token store",
        description="Issue, find and revoke refresh tokens.",
        dependencies=(PROVIDER.task.name,),
        areas=("shop/auth/tokens.py",),
        verification_criteria="No token is stored in the clear.",
    ),
    agent="api",
    opening=True,
    steps=(shop.TOKEN_STORE, HandIn("Tokens are stored as hashes, in families that are revoked together.")),
    verdicts=((95, "Only hashes are stored."),),
)

CALLBACK = Job(
    TaskDraft(
        name="Callback route",
        description="Exchange the provider's code for claims, find the customer, and set the refresh cookie.",
        dependencies=(PROVIDER.task.name, TOKENS.task.name),
        priority=1,
        areas=("shop/auth/callback.py",),
        related_files=(_ROUTES,),
        verification_criteria="A sign-in that did not start in this browser is refused.",
    ),
    agent="auth",
    steps=(
        shop.CALLBACK,
        Milestone("The code exchange works", 45),
        Talk(
            "web",
            "The board says that we both touch routes.py. I add only /oauth/callback.",
            replies=(("web", "And I add only /sign-in, at the top. Go ahead."), ("auth", "Agreed.")),
        ),
        shop.CALLBACK_IMPORT,
        shop.CALLBACK_ROUTE,
        HandIn("GET /oauth/callback signs the customer in.", tokens=21_000),
        Issue("bug_encountered", "The callback trusts any code that it is given", "Compare state with the session's."),
        shop.STATE_CHECK,
        Milestone("A forged state is refused", 95),
        HandIn("GET /oauth/callback checks state, then signs the customer in.", tokens=9_000),
    ),
    verdicts=(
        (55, "state is never checked, so a crafted link signs a customer in to someone else's account."),
        (92, "state is checked and used once."),
    ),
)

REFRESH = Job(
    TaskDraft(
        name="Refresh flow",
        description="""\
Keep a customer signed in without sending them back to the provider each time that an access token ends.

A client trades its refresh token for a new one. Every token descends from one sign-in, and those that do form a \
family. The rules:

1. A token works once. Trading it marks it as used and issues its successor in the same family.
2. A used token that turns up again means that two parties hold it. We cannot tell the customer from the thief, so \
the whole family is revoked and both must sign in again.
3. An unknown token and an expired one get the same refusal, so that the reply tells a guesser nothing.
4. Each successor lives for the full period. A customer who comes back in time is never asked to sign in.
5. Signing out revokes the family of that device and leaves the customer's other devices alone.

The mobile app retries a request when its connection drops, which can look like a replay. Measure how often that \
happens before adding a grace period: any such period is also a window for a thief.

Access tokens, scopes and the provider's own sessions are not part of this task.""",
        dependencies=(TOKENS.task.name,),
        priority=0,
        areas=("shop/auth/refresh.py",),
        related_files=(RelatedFile(path="shop/auth/tokens.py", type="REFERENCE"),),
        verification_criteria="A replayed token revokes its whole family.",
        checks=("tests",),
    ),
    agent="api",
    steps=(
        shop.REFRESH,
        Spawn("tests", groups=("backend",)),
        Decision(
            "architecture",
            question="How long does a refresh token live?",
            chosen="Rotate it on every use",
            reasoning="A stolen token then gives itself away the first time that both parties use it.",
            options_considered=("Rotate it on every use", "One long-lived token", "Short sessions and no refresh"),
            trade_offs="One write per refresh, and a client that retries may be signed out.",
        ),
        Milestone("rotate() issues a successor", 40),
        Talk(
            "#backend",
            "refresh.rotate(store, secret, now) is in. It raises PermissionError for every bad token.",
            replies=(("auth", "Good, the callback will take REFRESH_TTL from there."),),
        ),
        Milestone("Waiting for the tests and sign-out", 60),
        HandIn("Refresh tokens rotate.", tokens=30_000),
        Read("tests/test_refresh.py"),
        Issue("bug_encountered", "A replayed token is accepted: rotate() never marks it as used", "Revoke its family."),
        shop.REUSE_DETECTION,
        Milestone("Reuse is detected", 90),
        HandIn("Refresh tokens rotate, and a replay revokes the family.", tokens=47_000),
    ),
    verdicts=((94, "The replay test passes, and the refusals give nothing away."),),
)

REPLAY_TESTS = Job(
    TaskDraft(
        name="Test expiry and replay",
        description="Write the tests from the rules, not from the code.",
        parent_task_id=REFRESH.task.name,
        areas=("tests/",),
    ),
    agent="tests",
    steps=(
        Read("shop/auth/refresh.py"),
        shop.ROTATION_TESTS,
        Milestone("Expiry is covered", 50),
        Spawn("fuzzer", greeting=Talk("tests", "The budget lets me in now. Send me any input to mangle.")),
        shop.REPLAY_TEST,
        Talk(
            "api",
            "Does a replay revoke only that token, or its successors too?",
            replies=(("api", "The whole family: rule 2."), ("tests", "Then that is what the test asserts.")),
        ),
        HandIn("Two tests, written from rules 2 and 3."),
    ),
)

SIGN_OUT = Job(
    TaskDraft(
        name="Revoke on sign-out",
        description="Signing out revokes that device's family of tokens.",
        parent_task_id=REFRESH.task.name,
        dependencies=(REPLAY_TESTS.task.name,),
        areas=("shop/auth/sessions.py",),
    ),
    agent="tests",
    steps=(shop.SIGN_OUT, Milestone("log_out revokes the family", 80), HandIn("Sign-out revokes.", tokens=5_200)),
)

SIGN_IN_PAGE = Job(
    TaskDraft(
        name="Sign-in page",
        description="Replace the password form with one button, and show the provider's errors.",
        dependencies=(PROVIDER.task.name,),
        areas=("shop/templates/", "shop/auth/cookies.py"),
        related_files=(_ROUTES,),
    ),
    agent="web",
    steps=(
        shop.SIGN_IN_PAGE,
        Milestone("One button replaces the form", 35),
        Ask(
            "How long should a customer stay signed in?",
            {
                "14 days": shop.remember_me(14),
                "1 day": shop.remember_me(1),
                "Until the browser closes": shop.remember_me(0),
            },
        ),
        shop.SIGN_IN_ROUTE,
        Milestone("The page is at /sign-in", 85),
        HandIn("The sign-in page has one button and shows errors.", tokens=18_000),
    ),
)

LINKING = Job(
    TaskDraft(
        name="Link existing accounts",
        description="At a customer's first OAuth sign-in, join the new identity to their old account.",
        notes="""\
About 41,000 accounts have a password. Some 300 differ from another only in letter case; support merges those by \
hand, so compare in lower case and never merge here.

Link by email only when the provider says that the address is verified. Otherwise anyone could register a customer's \
address and inherit their orders and saved cards.

Clearing the password hash cannot be undone. Finance matches invoices to customers by email, and an address can now \
change at the provider without our hearing of it.

Accounts of staff have an admin flag. They link like any other, but the flag must never come from a claim.

Guests who ordered without an account have a row with an email and no password. Those link too, so that their \
earlier orders appear after the first sign-in.

A closed account stays closed: its row is kept for the tax records, with the address blanked, so it cannot match.

Support needs to know when an account was linked and to which identity. The audit trail of the users table already \
records both.""",
        dependencies=(CALLBACK.task.name,),
        areas=("shop/auth/linking.py",),
        verification_criteria="An unverified address never links.",
    ),
    agent="auth",
    steps=(
        shop.ACCOUNT_LINKING,
        Decision(
            "trade_off",
            question="When do accounts move?",
            chosen="At each customer's first sign-in",
            reasoning="The provider has then verified the address.",
            options_considered=("At each customer's first sign-in", "All at once, overnight"),
            trade_offs="Dormant accounts keep their password hashes.",
        ),
        Issue(
            "dependency_conflict", "Billing finds subscriptions by email, which can now change", "Use the user's id."
        ),
        shop.BILLING_BY_ID,
        Milestone("Accounts link, and billing follows the id", 90),
        HandIn("Accounts link by verified email.", tokens=26_000, for_the_person="It erases password hashes for good."),
    ),
)

SECRETS = Job(
    TaskDraft(
        name="Secrets from the environment",
        description="Take the keys out of settings.py. Work in a worktree: the app will not start without them.",
        dependencies=(PROVIDER.task.name,),
        areas=("shop/settings.py",),
    ),
    agent="ops",
    isolate=True,
    steps=(
        shop.SETTINGS_IMPORT,
        shop.SECRETS,
        Milestone("No secret is left in the repository", 80),
        HandIn("Keys come from SHOP_* variables. Set them before you merge.", tokens=7_500),
    ),
)

RUNBOOK = Job(
    TaskDraft(
        name="Write the runbook",
        description="What to do when the provider is down or a secret leaks.",
        dependencies=(PROVIDER.task.name,),
        priority=3,
        areas=("docs/runbook.md",),
    ),
    agent="ops",
    steps=(
        Issue("documentation_gap", "The provider's manual does not say whether two secrets can be live", "They can."),
        shop.RUNBOOK,
        Milestone("The outage section is written", 50),
        Crash(),
        shop.RUNBOOK_END,
        HandIn("The runbook covers an outage and a leaked secret.", tokens=6_000),
    ),
)

NO_PASSWORDS = Job(
    TaskDraft(
        name="Drop password sign-in",
        description="Remove the route and the code behind it.",
        dependencies=(CALLBACK.task.name, REFRESH.task.name, SIGN_IN_PAGE.task.name),
        areas=("shop/auth/sessions.py", "shop/routes.py"),
    ),
    agent="api",
    steps=(
        shop.NO_LOGIN_ROUTE,
        Milestone("POST /login is gone", 50),
        shop.NO_PASSWORDS,
        HandIn("Password sign-in is removed.", tokens=9_800),
    ),
)

RELEASE_NOTES = Job(
    TaskDraft(
        name="Release notes",
        description="Tell customers what changes.",
        dependencies=(RUNBOOK.task.name, NO_PASSWORDS.task.name),
        priority=3,
        areas=("CHANGELOG.md",),
    ),
    agent="lead",
    steps=(
        shop.CHANGELOG,
        Talk("all", "The notes for 2.0 are in CHANGELOG.md. Anything missing?", (("api", "Nothing from me."),)),
        HandIn("CHANGELOG.md describes 2.0.", tokens=4_000),
    ),
)

STORY = Story(
    project="shop-api",
    files=shop.FILES,
    lead="lead",
    workflow="Move sign-in to OAuth",
    goal="Customers sign in through a provider, and the shop stores no passwords.",
    analysis="Build the new sign-in beside the old one, link accounts as customers return, then remove passwords.",
    plan={
        "Foundation": "A provider and a token store",
        "Sign-in": "Callback, refresh and the page, side by side",
        "Switch": "Link accounts and remove passwords",
    },
    team=(
        Spawn("api", groups=("backend",)),
        Spawn("auth", groups=("backend",)),
        Spawn("web", groups=("frontend",)),
        Spawn("ops", own_process=True),
        Spawn("review", role="verifier"),
    ),
    jobs=(
        *(PROVIDER, TOKENS, CALLBACK, REFRESH, REPLAY_TESTS, SIGN_OUT),
        *(SIGN_IN_PAGE, LINKING, SECRETS, RUNBOOK, NO_PASSWORDS, RELEASE_NOTES),
    ),
    ending="Sign-in runs on OAuth.",
)
