"""Porter's stemmer (1980), with the departures that NLTK makes by default.

ROUGE needs it, and importing NLTK would cost every run about two seconds.
"""

from functools import lru_cache

_IRREGULAR = {
    **{word: word for word in ("sky", "news", "howe", "proceed", "exceed", "succeed")},
    **{word + s: word for word in ("inning", "outing", "canning") for s in ("", "s")},
    "skies": "sky",
    "dying": "die",
    "lying": "lie",
    "tying": "tie",
}


def _table(rules: str) -> dict[str, str]:
    """Reads `suffix>replacement` pairs, and puts the longest suffix first."""
    pairs = (rule.partition(">") for rule in rules.split())
    return {old: new for old, _, new in sorted(pairs, key=lambda pair: -len(pair[0]))}


_STEP_2 = _table(
    "ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble alli>al entli>ent eli>e "
    "ousli>ous ization>ize ation>ate ator>ate alism>al iveness>ive fulness>ful ousness>ous "
    "aliti>al iviti>ive biliti>ble fulli>ful"
)
_STEP_3 = _table("icate>ic ative alize>al iciti>ic ical>ic ful ness")
_STEP_4 = _table("al ance ence er ic able ible ant ement ment ent ou ism ate iti ous ive ize")


@lru_cache(maxsize=2**16)
def stem(word: str) -> str:
    """The stem of a lower-case ASCII word."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if len(word) <= 2:
        return word
    word = _drop_tense(_drop_plural(word))
    if word.endswith("y") and len(word) > 2 and _shape(word)[-2] == "c":
        word = word[:-1] + "i"
    word = _replace(_shorten(word), _STEP_3, least=1)
    if word.endswith(("sion", "tion")) and _measure(word[:-3]) > 1:
        word = word[:-3]
    else:
        word = _replace(word, _STEP_4, least=2)
    if word.endswith("e") and _measure(word[:-1]) > 0 and not _is_short(word[:-1]):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _measure(word) > 1 else word


def _drop_plural(word: str) -> str:
    if word.endswith("sses") or (word.endswith("ies") and len(word) != 4):
        return word[:-2]
    return word if word.endswith("ss") else word.removesuffix("s")


def _drop_tense(word: str) -> str:
    if word.endswith("ied"):
        return word[:-1] if len(word) == 4 else word[:-2]
    if word.endswith("eed"):
        return word[:-1] if _measure(word[:-3]) else word
    root = word.removesuffix("ed" if word.endswith("ed") else "ing")
    if root == word or "v" not in _shape(root):
        return word
    if root.endswith(("at", "bl", "iz")):
        return root + "e"
    if root[-2:] == root[-1] * 2 and _shape(root)[-1] == "c":
        return root if root[-1] in "lsz" else root[:-1]
    return root + "e" if _is_short(root) else root


def _shorten(word: str) -> str:
    """Step 2, which turns a double suffix into a single one."""
    if word.endswith("alli") and _measure(word[:-4]):
        word = word[:-2]
    if word.endswith("logi") and _measure(word[:-3]):
        return word[:-1]
    return _replace(word, _STEP_2, least=1)


def _replace(word: str, table: dict[str, str], least: int) -> str:
    """Replaces the longest suffix in the table, if it leaves a measure of at least `least`."""
    for old, new in table.items():
        if word.endswith(old):
            root = word.removesuffix(old)
            return root + new if _measure(root) >= least else word
    return word


def _shape(word: str) -> str:
    """A `c` for each consonant and a `v` for each vowel. A y after a consonant is a vowel."""
    shape = ""
    for letter in word:
        shape += "v" if letter in "aeiou" or (letter == "y" and shape.endswith("c")) else "c"
    return shape


def _measure(word: str) -> int:
    return _shape(word).count("vc")


def _is_short(word: str) -> bool:
    """One syllable that ends as `hop` does, and so keeps or regains a final e."""
    shape = _shape(word)
    return shape == "vc" or (
        shape.count("vc") == 1 and shape.endswith("cvc") and word[-1] not in "wxy"
    )
