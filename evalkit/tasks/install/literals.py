"""Writes a Python string in the style of the one that it replaces, so that the diff is small."""

import ast
import io
import re
import tokenize
from contextlib import suppress

WIDTH = 88
"""Black's and ruff's default. A file that has longer lines gets up to `MOST_WIDTH`."""
MOST_WIDTH = 100

FIELD = re.compile("[\U000f0000-\U000f0fff]")
"""Characters of private use, which stand for the fields of an f-string."""

_BLOCK = re.compile(r"""(?is)([rfu]*)("{3}|'{3})(\\\n)?((?:\\.|(?!\2)[^\\])*)\2""")


def mark_field(number: int) -> str:
    return chr(0xF0000 + number)


def write_fields(text: str, fields: list[str]) -> str:
    """As an f-string or a template spells it, with each field in place of its mark."""
    text = text.replace("{", "{{").replace("}", "}}")
    return FIELD.sub(lambda mark: fields[ord(mark[0]) - ord(mark_field(0))], text)


def is_block(literal: str) -> bool:
    return bool(_BLOCK.fullmatch(literal))


def get_lead(source: str, at: int) -> str:
    """What stands before this place on its line."""
    return source[:at].rpartition("\n")[2]


def write_block(source: str, start: int, end: int, value: str, fields: list[str]) -> str:
    """In triple quotes. A line that stays keeps its own escapes and continuations."""
    old = _BLOCK.fullmatch(source[start:end])
    prefix, quotes, opening, body = old.groups("") if old else ("", '"""', "", "")
    spelled = {}
    for line in () if prefix else re.split(r"(?<!\\)\n", body):
        with suppress(SyntaxError):
            spelled[ast.literal_eval(f"{quotes}{line} {quotes}")[:-1]] = line
    *lines, last = value.split("\n")
    lines = [spelled.get(each) or _escape(each, quotes, fields) for each in lines]
    closed = last.rstrip(quotes[0])  # or else its own quote would run into the closing ones
    lines.append(_escape(closed, quotes, fields) + f"\\{quotes[0]}" * (len(last) - len(closed)))
    literal = "f" * bool(fields) + quotes + opening + "\n".join(lines) + quotes
    return source[:start] + literal + source[end:]


def write_quoted(source: str, start: int, end: int, value: str, fields: list[str]) -> str:
    """On one line if it fits, and otherwise as adjacent strings, one to a line."""
    lead, old = get_lead(source, start), source[start:end]
    margin = lead[: len(lead) - len(lead.lstrip())]
    longest = max(map(len, source.split("\n")))
    width, quote = min(max(WIDTH, longest), MOST_WIDTH), "'" if old.endswith("'") else '"'
    tokens = list(tokenize.generate_tokens(io.StringIO(f"({old})").readline))
    comments = [each.string for each in tokens if each.type == tokenize.COMMENT]
    strings = _read_strings(tokens)

    def spell(text: str) -> str:
        own = fields if FIELD.search(text) else []
        return "f" * bool(own) + quote + _escape(text, quote, own) + quote

    if "\n" not in old and len(f"{lead}{spell(value)},") <= width:
        return source[:start] + spell(value) + source[end:]
    inner = margin + "    " * bool(lead.strip())
    lines = comments
    for line in re.findall(r".*\n+|.+", value):
        while line:
            kept = max((each for each in strings if line.startswith(each)), key=len, default="")
            if not (kept and (kept == line or kept.endswith(" "))):
                kept = _cut(line, width - len(inner) - 5)
            lines.append(spell(kept))
            line = line.removeprefix(kept)
    literal = f"\n{inner}".join(lines)
    if lead.strip():
        literal = f"(\n{inner}{literal}\n{margin})"
    return source[:start] + literal + source[end:]


def _read_strings(tokens: list[tokenize.TokenInfo]) -> list[str]:
    """What each line of the old literal held, so that the same words break in the same place."""
    plain = (e.string for e in tokens if e.type == tokenize.STRING and e.string[0] in "\"'")
    return list(map(ast.literal_eval, plain))


def _cut(line: str, width: int) -> str:
    """As much of it as fits, with the space that follows."""
    if len(line.rstrip("\n")) <= width:
        return line
    return line[: line.rfind(" ", 0, width + 1) + 1 or line.find(" ") + 1 or None]


def _escape(text: str, quotes: str, fields: list[str]) -> str:
    text = text.replace("\\", "\\\\").replace(quotes, f"\\{quotes[0]}" * len(quotes))
    if fields:
        text = write_fields(text, fields)
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
