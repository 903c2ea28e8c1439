"""Which closing words ask the person a question."""

import pytest

from flybridge.model.closing_words import question_in

REPORT = "The cart now rounds each line before it adds them up. " * 12


@pytest.mark.parametrize(
    ("words", "question"),
    [
        (f"{REPORT}\n\nWant me to commit it?", "Want me to commit it?"),
        ("It works. **Shall I push?** That takes a minute.", "Shall I push? That takes a minute."),
        ("Which one?\n\n1. Round up\n2. Round down", "Which one?"),
        (f"Which one?\n\n**A)** {REPORT}\n\n**B)** {REPORT}", "Which one?"),
        (f"Is this shape right?\n```python\n{REPORT}\n```", "Is this shape right?"),
        ("Done (I left `a?.b` alone. Should I change it?)", "Should I change it?)"),
        ("Anything else before I write the plan?", "Anything else before I write the plan?"),
        ("Shall I use SQLite, or anything else?", "Shall I use SQLite, or anything else?"),
        ("I cannot reach the server. Please paste its log.", "Please paste its log."),
        ("Both work. Tell me which you prefer.", "Tell me which you prefer."),
        ("完了しました。コミットしますか？", "コミットしますか？"),
    ],
)
def test_a_question_near_the_end_is_found(words, question):
    assert question_in(words).splitlines()[0] == question


@pytest.mark.parametrize(
    "words",
    [
        "",
        "Done.",
        "Done. Let me know if you want more tests.",
        "Done. If you want, I can commit it. Say the word.",
        "Done. Is there anything else I can help with?",
        "Done. What would you like to do next?",
        "If it fails again, please paste the log.",
        'The dialog now says "Overwrite the file?"',
        "It prints:\n```\nOverwrite the file?\n```",
        "Use `items?` or https://example.com/search?q=jam",
        "| Cached? | Yes |",
        "> Why not cache it?\n\nIt changes too often.",
        "## What changed?\n\nThe rounding.",
        "Is it safe? Yes, since nothing else calls it.",
        f"Why did it fail?\n\n{REPORT}",
    ],
)
def test_a_courtesy_an_offer_and_a_quoted_or_answered_question_are_none(words):
    assert question_in(words) == ""
