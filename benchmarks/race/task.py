"""A routing task: a CSV file with the columns split, prompt and reference."""

import csv
from dataclasses import dataclass
from pathlib import Path

from google.adk.runners import InMemoryRunner
from router.agent import build


@dataclass(frozen=True)
class Row:
    prompt: str
    reference: str


@dataclass(frozen=True)
class Task:
    name: str
    splits: dict[str, list[Row]]

    @property
    def start(self) -> str:
        labels = ", ".join(sorted({row.reference for row in self.splits["train"]}))
        return (
            "Classify the bank customer's message. "
            f"Answer with one label and nothing else: {labels}."
        )


def read_task(path: Path) -> Task:
    splits: dict[str, list[Row]] = {"train": [], "val": [], "test": []}
    with path.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            splits[row["split"]].append(Row(row["prompt"], row["reference"]))
    return Task(path.stem, splits)


async def answer(url: str, instruction: str, prompt: str) -> str:
    """What the agent says under a bare ADK Runner."""
    events = await InMemoryRunner(build(url, instruction)).run_debug(prompt, quiet=True)
    parts = (part for event in events if event.content for part in event.content.parts or [])
    return "".join(part.text or "" for part in parts).strip()


async def grade(url: str, instruction: str, rows: list[Row]) -> list[bool]:
    return [await answer(url, instruction, row.prompt) == row.reference for row in rows]
