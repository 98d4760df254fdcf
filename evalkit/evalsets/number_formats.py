"""A spreadsheet's value as the text that its number format shows, with English separators."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|上午/下午|e[+-]0+|a{3,}|b+|e+|g+|y+|m+|d+|h+|s+(?:\.0+)?|.',
    re.IGNORECASE | re.DOTALL,
)
_DIGITS = ("0", "#", "?")
_WIDE = Context(prec=1000, rounding=ROUND_HALF_UP)

# Excel shows these two as the reader's own system writes dates, which the file does not record.
_SYSTEM_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
_OTHER_LANGUAGE = re.compile(r"\[\$-(?!\w*09\]|F[48]00\]|en\b|x-sys)", re.IGNORECASE)
_DAY_ZERO = datetime(1899, 12, 31)
_HALF_DAYS = {"am/pm": ("AM", "PM"), "a/p": ("A", "P"), "上午/下午": ("上午", "下午")}
_FRACTION = re.compile(r"#\\? (\?+)/\1")

# By the language in a format: each era's first day and its names, newest first.
_ERAS = {
    r"\[\$-(411|ja-JP)\]": [
        (datetime(2019, 5, 1), ("R", "令", "令和")),
        (datetime(1989, 1, 8), ("H", "平", "平成")),
        (datetime(1926, 12, 25), ("S", "昭", "昭和")),
        (datetime(1912, 7, 30), ("T", "大", "大正")),
    ],
    r"\[\$-(404|zh-TW)\]": [(datetime(1912, 1, 1), ("", "民國", "中華民國"))],
}


class UnknownFormat(Exception):
    """The format has a part that is not applied here, such as a condition."""


def format_value(value: object, code: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _format_number(Decimal(f"{value:.15g}" if isinstance(value, float) else value), code)
    if isinstance(value, date | time | timedelta):
        return _format_moment(value, _SYSTEM_DATES.get(code, code))
    return "" if value is None else str(value)


@lru_cache(maxsize=256)
def _split_sections(code: str) -> list[list[str]]:
    """The tokens for positive numbers and, where they differ, for negative ones and for zero."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        elif token.startswith(("[<", "[>", "[=", "[DBNum", "[NatNum")):
            raise UnknownFormat
        else:
            sections[-1].append(token)
    return sections


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency and its language, as in [$€-407]
        return token[2:-1].partition("-")[0]
    if token.startswith(("[", "_", "*")):  # a colour, or padding
        return ""
    return token.strip('"') if token.startswith('"') else token.removeprefix("\\")


def _format_number(number: Decimal, code: str) -> str:
    sections = _split_sections(code)
    index = 1 if number < 0 else 2 if number == 0 else 0
    has_own = index < len(sections) and "@" not in sections[index]
    tokens = sections[index if has_own else 0]
    sign, number = "-" if number < 0 and not has_own else "", abs(number)
    if not number.is_finite():
        raise UnknownFormat
    if "/" in tokens:
        shown = [_format_fraction(number, "".join(tokens))]
    elif not any(token in _DIGITS for token in tokens):
        plain = f"{number:f}"
        shown = [
            plain if token.lower() in ("general", "@") else _literal(token) for token in tokens
        ]
    else:
        shown = _fill_digits(number * 100 ** tokens.count("%"), tokens)
    text = "".join(shown).strip()
    return sign + text if re.search("[1-9]", text) else text


def _format_fraction(number: Decimal, code: str) -> str:
    if not (found := _FRACTION.fullmatch(code)):
        raise UnknownFormat
    whole, part = divmod(Fraction(number).limit_denominator(10 ** len(found[1]) - 1), 1)
    return f"{whole or ''} {part}" if part else str(whole)


def _fill_digits(number: Decimal, tokens: list[str]) -> list[str]:
    """The text for each token, with the number's digits in its placeholders."""
    shown = [_literal(token) for token in tokens]
    slots = [n for n, token in enumerate(tokens) if token in _DIGITS]
    point = tokens.index(".", 0, slots[-1]) if "." in tokens[: slots[-1]] else len(tokens)
    whole_slots, part_slots = [n for n in slots if n < point], [n for n in slots if n > point]
    grouped = False
    for n, token in enumerate(tokens):
        if token == "," and n > slots[0]:
            shown[n] = ""
            grouped |= n < slots[-1]
            number /= 1 if n < slots[-1] else 1000  # a comma after the digits counts in thousands
        elif token.lower().startswith(("e+", "e-")):
            number, exponent = _split_exponent(number, len(whole_slots), len(part_slots))
            shown[n] = f"{token[0]}{exponent:+0{len(token) - 1}}"
    rounded = _WIDE.quantize(number, Decimal(10) ** -len(part_slots))
    whole, _, part = f"{rounded:f}".partition(".")
    part = part.rstrip("0").ljust(sum(tokens[n] == "0" for n in part_slots), "0")
    whole = whole.lstrip("0").zfill(sum(tokens[n] == "0" for n in whole_slots))
    if grouped:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    for place, n in enumerate(part_slots):
        shown[n] = part[place : place + 1]
    for n in reversed(whole_slots):
        whole, shown[n] = whole[:-1], whole[-1:]
    first = min(slots[0], point)
    shown[first] = whole + shown[first]
    return shown


def _split_exponent(number: Decimal, step: int, decimals: int) -> tuple[Decimal, int]:
    """The exponent is a multiple of the places before the point: ##0.0E+0 counts in thousands."""
    if not step:
        raise UnknownFormat
    exponent = number.adjusted() // step * step if number else 0
    if _WIDE.quantize(number.scaleb(-exponent), Decimal(10) ** -decimals) >= 10**step:
        exponent += step
    return number.scaleb(-exponent), exponent


def _format_moment(value: date | time | timedelta, code: str) -> str:
    tokens = _split_sections(code)[0]
    if isinstance(value, timedelta):
        moment = _DAY_ZERO + value
    elif isinstance(value, time):
        moment = datetime.combine(_DAY_ZERO, value)
    else:
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    kinds = [token.lower() for token in tokens]
    if kinds == ["general"]:
        return str(value).removesuffix(" 00:00:00")
    if any(re.fullmatch("a{3,}|b+", kind) for kind in kinds):  # a local weekday, a Buddhist year
        raise UnknownFormat
    if moment < _DAY_ZERO or (_OTHER_LANGUAGE.search(code) and re.search("mmm|ddd", code, re.I)):
        raise UnknownFormat
    units = [n for n, kind in enumerate(kinds) if re.fullmatch(r"\[?([ymdhs])\1*(\]|\.0+)?", kind)]
    letters = "".join(kinds[n].lstrip("[")[0] for n in units)
    shown = [_literal(token) for token in tokens]
    for n, kind in enumerate(kinds):
        if kind in _HALF_DAYS:
            shown[n] = _HALF_DAYS[kind][moment.hour >= 12]
        elif re.fullmatch("e+|g+", kind):
            shown[n] = _format_era(moment, kind, code)
    twelve = not _HALF_DAYS.keys().isdisjoint(kinds)
    for place, n in enumerate(units):
        # An m means minutes after an hour or before a second, and otherwise the month.
        minutes = letters[:place].endswith("h") or letters[place + 1 :].startswith("s")
        shown[n] = _format_unit(moment, kinds[n], minutes=minutes, twelve=twelve)
    return "".join(shown).strip()


def _format_era(moment: datetime, unit: str, code: str) -> str:
    """The era's name for g, and the year in that era for e."""
    for language, eras in _ERAS.items():
        for start, names in eras if re.search(language, code) else ():
            if moment >= start:
                year = f"{moment.year - start.year + 1:0{min(len(unit), 2)}}"
                return year if unit[0] == "e" else names[min(len(unit), 3) - 1]
    raise UnknownFormat


def _format_unit(moment: datetime, unit: str, *, minutes: bool, twelve: bool) -> str:
    if unit.startswith("["):  # elapsed time, as in [h]:mm
        length = timedelta(seconds={"h": 3600, "m": 60, "s": 1}[unit[1]])
        return str((moment - _DAY_ZERO) // length).zfill(len(unit) - 2)
    unit, point, decimals = unit.partition(".")
    letter, width = unit[0], len(unit)
    if letter == "y":
        return moment.strftime("%y" if width <= 2 else "%Y")
    if width > 2 and letter in "md":
        name = moment.strftime("%B" if letter == "m" else "%A")
        return {3: name[:3], 5: name[0]}.get(width, name)
    number = {
        "m": moment.minute if minutes else moment.month,
        "d": moment.day,
        "h": (moment.hour % 12 or 12) if twelve else moment.hour,
        "s": moment.second,
    }[letter]
    return f"{number:0{min(width, 2)}}{point}{moment.strftime('%f')[: len(decimals)]}"
