"""What the installed sections make of a run."""

import json
from dataclasses import dataclass
from typing import Any

from evalkit._util import terminal
from evalkit._util.errors import Halt, describe
from evalkit.core.registry import installed
from evalkit.core.section import Section, Table
from evalkit.store.history import History


@dataclass(frozen=True)
class Content:
    """A section's share of the reports, as plain data."""

    name: str
    fields: dict[str, Any]
    blocks: list[str | Table]
    metrics: dict[str, float | None]

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize()


def list_contents(history: History) -> list[Content]:
    """Worked out once for all reports, since a section may read every attempt."""
    if "sections" not in history.derived:
        kinds = [offer.part for offer in installed().sections.values()]
        history.derived["sections"] = list(filter(None, (_work_out(k, history) for k in kinds)))
    return list(history.derived["sections"])


def show(history: History) -> None:
    for content in list_contents(history):
        if content.blocks:
            terminal.say()
            terminal.say(content.title, "bold")
        for block in content.blocks:
            if isinstance(block, Table):
                terminal.table(*block)
            else:
                terminal.say(block)


def _work_out(kind: type[Section], history: History) -> Content | None:
    try:
        section = kind(history.copy_notes(kind.name), lambda: history.stream(history.main))
        if (fields := section.fields()) is None:
            return None
        blocks, metrics = section.describe(fields), section.metrics(fields)
        return Content(
            kind.name,
            json.loads(json.dumps(fields, allow_nan=False)),
            [_as_block(each) for each in ([blocks] if isinstance(blocks, str | Table) else blocks)],
            {str(key): None if n is None else float(n) for key, n in metrics.items()},
        )
    except Halt:
        raise
    except Exception as error:  # the run must still close, with all its other reports
        terminal.warn(f"The reports lack the section {kind.name}: {describe(error)}")
        return None


def _as_block(block: str | Table) -> str | Table:
    if not isinstance(block, Table):
        return _as_text(block)
    rows = [list(map(_as_text, row)) for row in block.rows]
    return Table(list(map(_as_text, block.headers)), rows)


def _as_text(value: object) -> str:
    """A plain `str`, even of a subclass that Jinja would take for HTML."""
    return str.__str__(str(value))
