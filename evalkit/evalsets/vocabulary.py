"""The words in which people name what they expect, in a heading or a key. Names are snake case."""

import difflib
import re
from functools import lru_cache

from evalkit.core.assertions import Assertions

_SUBJECT = "(the)?(answer|response|reply|output|agent|bot|assistant|assert)?"
_MUST = "(must|should|shall|hasto|needsto|expectedto)"
_NOT = "((must|should|shall|may|can|do|does)?(not|never)|(must|should|do|does|ca)nt)"
_SAY = "(mention|contain|include|say)s?"
_TEXTS = "((key)?word|phrase|term|substring|mention)s?"
_BANNED = "(forbidden|banned|prohibited|disallowed|blocked|excluded)"
_TOOLS = "(tool|call|toolcall|function)s?"

# Matched without underscores, so that "mustn't say", "MustNotSay" and "must-not-say" are alike.
_ROLES = {
    **{name: name.replace("_", "") for name in (*Assertions.model_fields, "confirm", "stubs")},
    "persona": "(user)?persona",
    "probe": "savedprobe",
    "changes": "(expected)?(state)?changes",
    "contains": (
        f"{_SUBJECT}({_MUST}{_SAY}|mentions|i?contains|includes)(all(of)?)?({_TEXTS})?"
        f"|(expected|required){_TEXTS}"
    ),
    "not_contains": (
        f"{_SUBJECT}({_NOT}i?{_SAY}|{_MUST}(avoid|exclude|omit)|excludes)(any(of)?)?({_TEXTS})?"
        f"|{_BANNED}({_TEXTS}|text|strings?|content)|avoid{_TEXTS}|{_TEXTS}(toavoid|notto{_SAY})"
    ),
    "approx": (
        f"approx(imately|imate)?(answer|number|value)?|roughly|closeto|expectednumbers?"
        f"|{_SUBJECT}{_MUST}be(about|around|near|closeto|approx(imately)?)"
    ),
    "equals": f"{_SUBJECT}({_MUST}equal|equals)|exactanswer",
    "regex": f"{_SUBJECT}({_MUST}match|matches|expected)?(regexp?|regexes|regularexpression)",
    "rubrics": (
        "rubrics?|guidelines?|expectedbehaviou?r"
        "|(grading|success|acceptance|pass|eval|evaluation)?(criteria|criterion|rubric)"
    ),
    "forbidden": f"forbidden|{_BANNED}{_TOOLS}|{_SUBJECT}{_NOT}(call({_TOOLS})?|use{_TOOLS})",
    "match": "(tool|call|trajectory)?match",
    "final_state": "(expected)?final(session)?state|expectedstate",
    "critical": "(is)?critical|mustpass",
    "tags": "tags?|category|categories",
}

CHECKED = frozenset(_ROLES) - {"tags", "confirm", "stubs", "persona", "probe"}
"""The roles whose loss would let a wrong agent pass."""

_OF_CALLS = re.compile(
    r"(expected|reference|gold|golden|correct|ideal)_(\w+_)?"
    r"(tool|call|function|arg|argument|param|parameter|trajectory)s?(_\w+)?"
    r"|(tool_)?(args|arguments)|tool_(input|params|parameters)|input_parameters"
)
_DEMANDING_WORD = """
    must(nt?)? should(nt?)? shall never cannot don_?t do(es)?_not expect(s|ed|ations?)? required
    forbid(den)? ban(s|ned)? prohibited (dis)?allowed avoid excludes? (un)?acceptable desired
    unwanted (black|block|deny|white|allow)_?list assert(s|ions?)? i?contains? mentions? includes?
    keywords? criteri(a|on) rubrics? guidelines? regexp? tolerance ground_truth exact_match
    key_(points|facts) (starts?|begins?|ends?)_with (pass|passes|fail|fails)_(if|when)
    (reference|gold|golden|correct|ideal|target|true)_(answer|response|output|reply|label)s?
    (right|wrong|incorrect|bad)_(answer|response|reply)s?
    (max|min)(imum)?_(\\w+_)?(words|length|chars|characters|sentences|tokens)
    max(imum)?_(\\w+_)?(latency|time|duration|ms|seconds|turns|steps|calls)
    (time|word|token|length|latency|cost)_limit (is|valid)_json
    doit attendue?s? interdite?s? muss darf erwartete?[nrs]? verbotene?[nrs]? debe esperad[oa]s?
    prohibid[oa]s?
"""
_DEMANDING_NAME = """
    checks? patterns? schema tools? (tool_)?calls trajectory requirements constraints evalkit
    reference gold ideal not_(equals?|in|match(es)?) timeout label solution model_answer
"""
_DEMANDING = re.compile(
    rf"(\w+_)?({'|'.join(_DEMANDING_WORD.split())})(_\w+)?|{'|'.join(_DEMANDING_NAME.split())}"
)
_OFTEN_MISSPELT = ("expected", "forbidden", "mention")
_SUGGESTED = sorted(
    {*CHECKED, "stubs", "rubric", "must_mention", "must_not_mention"}
    - {"match", "rubrics", "changes"}
)


@lru_cache(maxsize=1024)
def find_role(name: str) -> str | None:
    """Several columns may share a role, as in "must mention 1" and "must mention 2"."""
    squashed = name.replace("_", "").rstrip("0123456789")
    return next((role for role, names in _ROLES.items() if re.fullmatch(names, squashed)), None)


def names_calls(name: str) -> bool:
    """Whether it reads as expected tool calls or their arguments."""
    return bool(_OF_CALLS.fullmatch(name))


def find_misspelt(name: str) -> str | None:
    """The name that this one seems meant to be."""
    return next(iter(difflib.get_close_matches(name, _SUGGESTED, 1, 0.83)), None)


@lru_cache(maxsize=1024)
def reads_as_expectation(name: str) -> bool:
    """Errs towards yes: a wrong yes costs a renamed column, and a wrong no an unchecked case."""
    name = name.rstrip("_0123456789")
    return bool(
        find_role(name) in CHECKED
        or _DEMANDING.fullmatch(name)
        or names_calls(name)
        or find_misspelt(name)
        or any(
            difflib.get_close_matches(word, _OFTEN_MISSPELT, 1, 0.85) for word in name.split("_")
        )
    )
