"""A comparison for a pull request.

Text from users and models goes only in code spans and fences, where no link, image, tag or
@mention is live.
"""

import re
from collections.abc import Sequence

from evalkit._util.redaction import redact
from evalkit._util.terminal import printable
from evalkit.reports import diff, usage_change
from evalkit.reports.word_diff import Changes
from evalkit.store.run_ref import LOCAL_UI
from evalkit.tasks.compare import wording
from evalkit.tasks.compare.record import Comparison

MOST_DIFF_CHARACTERS = 20_000
"""GitHub refuses a comment of more than 65,536."""

_PLAIN_WORD = re.compile(r"\(?([A-Za-z']+|\d[\d,.]*)\)?[,.:;]?")


def markdown(comparison: Comparison, changes: Changes) -> str:
    broken = [
        [_cell(wording.clipped(name)), _cell(wording.clipped(comparison.reasons[name]))]
        for name in comparison.broken[: wording.MOST_LISTED]
    ]
    url = comparison.mlflow_url
    baseline, run = map(_code, wording.name_sides(comparison))
    blocks = [
        f"## {_inert(comparison.headline)}",
        f"{run} against the baseline {baseline}.",
        *wording.list_reasons(comparison, _code),
        *(f"> {caveat}" for caveat in wording.caveats(comparison, _code)),
        _table(wording.FIGURES, wording.figures(comparison, _cell)),
        _table(usage_change.list_headers("run"), usage_change.list_rows(comparison.usage)),
        f"**Fixed ({len(comparison.fixed)}):** {wording.listed(comparison.fixed, _code)}",
        f"**Broken ({len(comparison.broken)}):** {wording.listed(comparison.broken, _code)}",
        *wording.describe_audit(comparison, _code),
        _table(["broken case", "why"], broken),
        _folded("Instruction diff", _diff(diff.as_text(changes))),
        _folded("Config", _table(["key", "baseline", "run"], wording.config(comparison, _cell))),
        _folded("Cost", _table(["usage", "baseline", "run"], wording.cost(comparison))),
        # A link to the author's own machine is no use to a reviewer.
        f"[Open in MLflow](<{url}>). {wording.IN_MLFLOW}"
        if url and not url.startswith(LOCAL_UI)
        else "",
    ]
    return redact(printable("\n\n".join(filter(None, blocks)))) + "\n"


def _inert(sentence: str) -> str:
    """With code spans around every word that could be more than a word, as a user's may."""
    words = sentence.split()
    return " ".join(word if _PLAIN_WORD.fullmatch(word) else _code(word) for word in words)


def _code(text: str) -> str:
    line = " ".join(text.split())
    ticks = _ticks(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line or not line else f"`{line}`"


def _cell(text: str) -> str:
    return _code(text).replace("|", r"\|")


def _diff(text: str) -> str:
    if len(text) > MOST_DIFF_CHARACTERS:
        text = f"{text[:MOST_DIFF_CHARACTERS]}\n... (the JSON report has the rest)"
    fence = _ticks(text, 3)
    return f"{fence}diff\n{text}\n{fence}" if text else ""


def _ticks(text: str, fewest: int) -> str:
    """A row of backticks longer than any in the text, which therefore cannot close it."""
    return "`" * max([fewest, *(len(found) + 1 for found in re.findall("`+", text))])


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [headers, ["---"] * len(headers), *rows] if rows else []
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>" if body else ""
