"""Why a candidate must not be run."""

import re
from collections.abc import Mapping

# What ADK takes for a template variable. A test holds this to ADK's own behaviour.
_BRACED = re.compile(r"(?<![${\\])\{+([^{}]*)\}+")
_SCOPE = re.compile(r"^(app|user|temp):")
_BRIEF = re.compile(r'"attempts"\s*:\s*\[\s*\{\s*"conversation"')


def placeholders(instruction: str) -> set[str]:
    """What ADK fills from the session. `{name}` raises when unset, so `{name?}` is another."""
    found = set()
    for braced in _BRACED.findall(instruction):
        name = braced.strip().removesuffix("?")
        if name.startswith("artifact.") or _SCOPE.sub("", name).isidentifier():
            found.add(f"{{{braced.strip()}}}")
    return found


def objection(parent: Mapping[str, str], child: Mapping[str, str]) -> str:
    """The first reason to refuse the child, or nothing."""
    for agent, text in child.items():
        if text == parent[agent]:
            continue
        subject = f"the instruction of {agent}" if len(child) > 1 else "it"
        before, after = placeholders(parent[agent]), placeholders(text)
        if not text.strip():
            return f"{subject} is empty"
        if _BRIEF.search(text):
            return f"{subject} echoes the coach's brief"
        if dropped := before - after:
            return f"{subject} drops the placeholder {', '.join(sorted(dropped))}"
        if invented := after - before:
            return f"{subject} invents the placeholder {', '.join(sorted(invented))}"
    return "it changes nothing" if same(parent, child) else ""


def same(first: Mapping[str, str], second: Mapping[str, str]) -> bool:
    return all(text.split() == second[agent].split() for agent, text in first.items())
