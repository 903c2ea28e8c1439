"""A subject tells the work, whatever the prompt's form."""

import pytest

from flybridge.sessions.subjects.offers import offers_in
from flybridge.sessions.subjects.turn_subjects import subject_of

TOPIC = "Round cart totals"
OPTIONS = "Two ways:\n\n1. **Round each line item** first\n2. Round only the invoice sum\n\nWhich one?"


@pytest.mark.parametrize(
    ("prompt", "subject"),
    [
        ("Add a discount field\nIt is private", "Add a discount field"),
        ("Add tax", "Add tax"),
        ('"\x1b[32mTry landscape pages\x1b[0m"', "Try landscape pages"),
        ("OK, great. Translate the checkout page", "Translate the checkout page"),
        ("Implement the following plan:\n\n# Plan: Cache tax rates\n\nFirst…", "Cache tax rates"),
        ("How about this:\n\n- show net prices with tax included", "How about this: show net prices with tax included"),
        ("[Image #1] Review https://example.com/shop/cart/pull/12/files", "Review cart#12"),
        (
            "$ make\ngcc -o cart cart.c\n\nwhy does the linker warn about duplicate symbols?",
            "why does the linker warn about duplicate symbols?",
        ),
        ("把购物车总价四舍五入", "把购物车总价四舍五入"),
    ],
)
def test_a_prompt_that_tells_its_work_becomes_the_topic(prompt, subject):
    assert subject_of(prompt, TOPIC).text == subject


@pytest.mark.parametrize("prompt", ["yes", "Continue.", "ok, go ahead please", "👍", "继续", "[Image #2]"])
def test_an_assent_continues_the_work(prompt):
    assert subject_of(prompt, TOPIC) == (TOPIC, TOPIC)


@pytest.mark.parametrize(
    ("prompt", "subject"),
    [
        ("fix the first issue", "Round cart totals — fix the first issue"),
        ("commit and push", "commit and push (after: Round cart totals)"),
        ("❯ pytest\ncollected 3\nValueError: no such coin", "Round cart totals — pasted: ValueError: no such coin"),
    ],
)
def test_a_reply_is_joined_to_the_work_and_leaves_the_topic(prompt, subject):
    assert subject_of(prompt, TOPIC) == (subject, TOPIC)


@pytest.mark.parametrize(
    ("closing_words", "prompt", "subject"),
    [
        ("Done. Want me to update `tax.py` as well?", "yes please", "Update tax.py as well"),
        ("Done. Shall I commit?", "yes", "Round cart totals — Commit"),
        ("Should I round up or round down?", "yes", TOPIC),
        (OPTIONS, "do 2", "Round only the invoice sum — do 2"),
        (OPTIONS, "1+2", "Round each line item first; Round only the invoice sum — 1+2"),
        (OPTIONS, "take a look", "Round cart totals — take a look"),
    ],
)
def test_a_reply_takes_up_what_the_agent_offered(closing_words, prompt, subject):
    assert subject_of(prompt, TOPIC, offers_in(closing_words)).text == subject
