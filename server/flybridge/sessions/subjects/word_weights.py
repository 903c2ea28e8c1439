"""Which words of a prompt say something about the work, and which could stand in any prompt."""

import re

_ASSENT = """
    y yes yeah yea yep yup ya ok okay k kk sure fine good great cool nice perfect awesome excellent right alright agreed
    agree correct exactly approved approve accept confirm confirmed lgtm sgtm please pls plz thanks thank thx ty
    continue proceed resume retry go ahead on keep going carry sounds looks makes sense works do it that this so
    let's lets let us now then again try for and to me you can implement apply
    ja weiter oui si sí sim vale dale sigue continua continúa да давай продолжай
    好 好的 是 是的 可以 继续 繼續 はい 続けて お願いします 네 응 계속 진행해 진행해줘
"""
_GRAMMAR = """
    a an the these those its it's i i'm i'd i'll i've we we're we'd we'll we've my our your you're they them their
    he she of in at with from by as or but if into onto about over than too up out off is are was were be been being am
    does did done doing don't doesn't didn't isn't aren't wasn't can't won't wouldn't shouldn't could would should will
    shall may might must have has had not no nope nah what what's why how when where which who there there's here that's
    just also only still even really actually maybe perhaps well very much more most some any all both each other same
    hi hey hello hmm hm ah oh oops sorry wait anyway btw whoops uh uhh
    um erm argh question q though already yet else instead
"""
# These name no work by themselves: "fix issue 2" and "take the first option" point to something that was said before.
_VAGUE = """
    want need like think guess mean know see look take make get give use put start finish check fixed fixes
    changes address handle tackle work working run rerun help say said tell show sure prefer pick choose
    one two three four five first second third last next rest remaining previous above following earlier thing things
    stuff something anything everything way part parts option options approach step steps phase item items point points
    issue issues problem problems bug error errors comment comments finding findings suggestion suggestions suggested
    recommendation recommended proposal plan implementation task tasks idea best better wrong bit little few
    high medium low severity left masked seeing getting got debug bad pros cons thoughts completely line lines
"""
# These name a step that follows any work, so the work before them remains the topic.
_CHORES = """
    commit commits committed amend push pushed pull merge merged rebase squash stage staged branch main master pr prs
    open create raise draft lint linter linting format test tests ci build fail fails failed failing review reviews
    feedback conflicts conflict github git new add fix change update
"""
_ASSENT_WORDS = frozenset(_ASSENT.split())
_GRAMMAR_WORDS = frozenset(_GRAMMAR.split())
_CHORE_WORDS = frozenset(_CHORES.split())
_EMPTY_WORDS = _ASSENT_WORDS | _GRAMMAR_WORDS | frozenset(_VAGUE.split())
_WORD = re.compile(r"\w+(?:['./#-]\w+)*")
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_CODE_NAME = re.compile(r"[a-z][A-Z]|[a-zA-Z][_./#]\w|-\w+-")


def words_in(text: str) -> list[str]:
    return _WORD.findall(text.replace("’", "'"))


def telling_words(text: str) -> list[str]:
    """Return the words that say something about the work."""
    words = (word for word in words_in(text) if len(word) > 1 and not word.isdecimal())
    return [word for word in words if word.lower() not in _EMPTY_WORDS]


def weight_of(text: str) -> int:
    """Return how much a text tells: one for each telling word, and two for a name from the code, such as `cart.py`."""
    weight = 0
    for word in telling_words(text):
        if _UNSPACED_SCRIPT.search(word):
            weight += len(word) // 2  # about two characters make a word
        elif _CODE_NAME.search(word):
            weight += 2
        else:
            weight += 1
    return weight


def is_assent(text: str) -> bool:
    """True if the text only agrees or asks to go on, as "yes, please do" and "continue" do."""
    return all(word.lower() in _ASSENT_WORDS for word in words_in(text))


def is_chore(text: str) -> bool:
    """True if the text names no work but steps such as "commit and push" or "fix the failing tests"."""
    return all(word.lower() in _CHORE_WORDS for word in telling_words(text))


def has_grammar(text: str) -> bool:
    """True if the text has a word such as "the" or "is", as a sentence does and most program output does not."""
    return any(word.lower() in _GRAMMAR_WORDS for word in text.split())
