"""Why a candidate must not be run."""

import re
from collections.abc import Mapping, Sequence

from evalkit.core.text_ids import TextId

# What ADK takes for a template variable. A test holds this to ADK's own behaviour.
_BRACED = re.compile(r"(?<![${\\])\{+([^{}]*)\}+")
_SCOPE = re.compile(r"^(app|user|temp):")
_BRIEF = re.compile(r'"attempts"\s*:\s*\[\s*\{\s*"conversation"')

_WORD = "[A-Za-z0-9]"
"""Other scripts may set no space between words, so a passage may begin at any of their letters."""


def placeholders(instruction: str) -> set[str]:
    """What ADK fills from the session. `{name}` raises when unset, so `{name?}` is another."""
    found = set()
    for braced in _BRACED.findall(instruction):
        name = braced.strip().removesuffix("?")
        if name.startswith("artifact.") or _SCOPE.sub("", name).isidentifier():
            found.add(f"{{{braced.strip()}}}")
    return found


def objection(
    parent: Mapping[str, str], child: Mapping[str, str], keep: Mapping[str, Sequence[str]] = {}
) -> str:
    """The first reason to refuse the child, or nothing. `keep` is what each text must hold."""
    return find_fault(parent, child, keep) or ("it changes nothing" if same(parent, child) else "")


def find_fault(
    parent: Mapping[str, str], child: Mapping[str, str], keep: Mapping[str, Sequence[str]]
) -> str:
    for name, text in child.items():
        target = TextId.parse(name)
        if text != parent[name] and (fault := _check_text(target, parent[name], text, keep)):
            return f"{target.describe() if len(child) > 1 else 'it'} {fault}"
    return ""


def find_passage(passage: str, text: str) -> re.Match[str] | None:
    """However either is wrapped. Whole words only, so "up to 50" is not found in "up to 500"."""
    words = passage.split()
    opening = f"(?<!{_WORD})" if re.match(_WORD, words[0][0]) else ""
    closing = f"(?!{_WORD})" if re.match(_WORD, words[-1][-1]) else ""
    return re.search(opening + r"\s+".join(map(re.escape, words)) + closing, text)


def _check_text(target: TextId, old: str, text: str, keep: Mapping[str, Sequence[str]]) -> str:
    if not text.strip():
        return "is empty"
    if _BRIEF.search(text):
        return "echoes the coach's brief"
    for passage in keep.get(target.name, ()):
        if not find_passage(passage, text):
            return f"loses or changes a passage of loop.keep: {passage[:200]!r}"
    # Where ADK fills none, the user's own code may, and a new pair of braces does no harm.
    before, after = placeholders(old), placeholders(text)
    if dropped := before - after:
        return f"drops the placeholder {', '.join(sorted(dropped))}"
    if target.is_template and (invented := after - before):
        return f"invents the placeholder {', '.join(sorted(invented))}"
    return ""


def same(first: Mapping[str, str], second: Mapping[str, str]) -> bool:
    return all(text.split() == second[agent].split() for agent, text in first.items())
