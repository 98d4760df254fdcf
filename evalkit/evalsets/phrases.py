"""A cell that lists phrases. One that could be divided in two ways is refused."""

import json
import re

from evalkit._util.errors import BadInput
from evalkit.evalsets.cells import find_list, to_list, to_text

SEPARATORS = ";|\n\t；｜、•"

_ITEM = re.compile(
    r"\s*(?:[-*–] +(?=\S))?"
    rf"""(?:(?P<quoted>"[^"]+"|“[^”]+”|'[^']+')[ ]*(?=[,{SEPARATORS}]|\Z),?"""
    rf"""|(?P<plain>[^{SEPARATORS}]+))"""
)
_NUMBERED = re.compile(r"\s*1[.)] .*(\n\s*\d+[.)] .*)+")
_NUMBER = re.compile(r"(?<![\d,])(\d{1,3}(,\d{2,3})*,\d{3}|\d+,\d{1,2})(?!,?\d)")
_ALTERNATIVES = re.compile(r"""\s(/|or|OR)\s|^[^\W\d]{3,}(/[^\W\d]{3,})+$|^["“].*["”].+|\w\*$""")
_MARKED_UP = re.compile(r"^(`[^`]+`|\[.+\]|/.+/[a-z]*)$|\\[bdsw]|\.\*|\(\?i\)")
"""As code, a list or a pattern, whose marks no answer would have."""


def to_phrases(value: object, *, bans: bool = False) -> list[str]:
    """Bans are held to more, since one that is divided wrongly never fails a case."""
    if isinstance(value, dict) or find_list(value) is not None:
        return to_list(value)
    text = to_text(value)
    if _NUMBERED.fullmatch(text):
        text = re.sub(r"(?m)^\s*\d+[.)] ", "", text)
    items = [item for item in _ITEM.finditer(text) if item[0].strip()]
    for plain in filter(None, (item["plain"] for item in items)):
        if _is_unclear(plain.strip(), alone=len(items) == 1, bans=bans):
            raise BadInput(
                f"{text!r:.80} could be read in more than one way. Put semicolons between "
                "phrases, as in: refund; voucher. To keep a phrase just as it is, write a JSON "
                f"list: {json.dumps([plain.strip()[:60]], ensure_ascii=False)}."
            )
    found = (item["plain"] or item["quoted"][1:-1] for item in items)
    return [phrase.strip() for phrase in found if phrase.strip()]


def _is_unclear(phrase: str, *, alone: bool, bans: bool) -> bool:
    if (alone or bans) and re.search("[,，]", _NUMBER.sub("", phrase)):
        return True
    # As in (tea|coffee) or [tea; coffee], whose brackets belong to no phrase.
    if not alone and any(phrase.count(left) != phrase.count(right) for left, right in ("()", "[]")):
        return True
    return bans and bool(_ALTERNATIVES.search(phrase) or _MARKED_UP.search(phrase))
