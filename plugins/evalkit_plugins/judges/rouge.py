"""ROUGE-1 (Lin, 2004), with words cut as ADK's `response_match_score` cuts them."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

from evalkit_plugins.judges.porter import stem

_CJK = re.compile("[\u4e00-\u9fff\u3040-\u30ff\uac00-\ud7af]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1780-\u17ff\u1000-\u109f]")  # Thai, Lao, Khmer, Burmese

# Over the letters of `_kind`. A CJK character stands alone. Any other word runs on through marks,
# and through spaced letters unless they directly follow an unspaced script.
_WORD = re.compile("c|[uwmn](?:[mn]|(?<![un])w)*")


def f_measure(response: str, reference: str) -> float:
    said, wanted = _tokens(response), _tokens(reference)
    shared = (said & wanted).total()
    if not shared:
        return 0.0
    precision, recall = shared / said.total(), shared / wanted.total()
    return 2 * precision * recall / (precision + recall)


def missed(response: str, reference: str) -> list[str]:
    """The reference's words that the response lacks, as the reference writes them, each once."""
    said = _tokens(response)
    lacking: dict[str, str] = {}
    for word in _words(unicodedata.normalize("NFKC", reference)):
        token = _token(word.lower())
        said[token] -= 1
        if said[token] < 0:
            lacking.setdefault(token, word)
    return list(lacking.values())


def _tokens(text: str) -> Counter[str]:
    return Counter(map(_token, _words(unicodedata.normalize("NFKC", text).lower())))


def _token(word: str) -> str:
    return stem(word) if len(word) > 3 and word.isascii() else word


def _words(text: str) -> list[str]:
    kinds = "".join(map(_kind, text))
    return [text[word.start() : word.end()] for word in _WORD.finditer(kinds)]


@lru_cache(maxsize=2**14)
def _kind(char: str) -> str:
    """`c` CJK, `u` unspaced letter, `n` unspaced mark, `w` other letter, `m` other mark."""
    mark = unicodedata.category(char).startswith("M")
    if not (mark or char.isalnum()):
        return " "
    if _CJK.match(char):
        return "c"
    if _UNSPACED.match(char):
        return "n" if mark else "u"
    return "m" if mark else "w"
