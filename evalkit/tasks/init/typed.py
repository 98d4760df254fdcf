"""What the command line of `task=init` sets, which the project file then keeps."""

from typing import Any

from evalkit.config.overrides import list_commands
from evalkit.config.settings import Settings

_OF_THIS_COMMAND = ("task", "config", "agent", "report", "experiment")


def list_typed_sections(settings: Settings) -> dict[str, Any]:
    """In the project file's shape, with absolute paths."""
    stored = settings.stored()
    sections: dict[str, Any] = {}
    for dotted in sorted(next(list_commands(settings.overrides))):
        head, *rest = dotted.split(".")
        if head in _OF_THIS_COMMAND or head not in stored:
            continue
        value = stored[head]
        if not isinstance(value, dict):
            sections[head] = value
            continue
        if head not in sections:
            sections[head] = _keep_choices(head, value)
        section = sections[head]
        for step in rest[:-1]:
            section, value = section.setdefault(step, {}), value[step]
        if rest and rest[-1] in value:
            section[rest[-1]] = value[rest[-1]]
    for key, specs in (("judge", settings.judge), ("audit", settings.audit or ())):
        for member in (each.name for each in specs if each.chooser and key in sections):
            if not sections[key].get(member):
                sections[key].pop(member, None)
    return sections


def _keep_choices(head: str, section: dict[str, Any]) -> dict[str, Any]:
    if head in ("judge", "audit"):
        return {name: {} for name in section}
    if "kind" in section:
        return {"kind": section["kind"]}
    return {}
