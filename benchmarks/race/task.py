"""A routing task: a CSV file with the columns split, prompt and reference.

In its hand-off form a root agent passes each message to the specialist that owns its label.
"""

import csv
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from google.adk.agents import RunConfig
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.runners import InMemoryRunner
from router.agent import MOST_CALLS, ROOT, build

Texts = Mapping[str, str]


@dataclass(frozen=True)
class Row:
    prompt: str
    reference: str


@dataclass(frozen=True)
class Task:
    name: str
    splits: dict[str, list[Row]]
    specialists: dict[str, list[str]] = field(default_factory=dict)
    """The labels that each owns."""

    @property
    def labels(self) -> list[str]:
        return sorted({row.reference for row in self.splits["train"]})

    @property
    def start(self) -> dict[str, str]:
        if not self.specialists:
            return {ROOT: _instruct(self.labels)}
        texts = {ROOT: "Hand the bank customer's message to the right agent."}
        shared = Counter(word for label in self.labels for word in set(label.split("_")))
        for name, labels in self.specialists.items():
            # As poor descriptions are: true, and just as true of the others.
            vaguest = max("_".join(labels).split("_"), key=shared.__getitem__)
            texts[name] = _instruct(labels)
            texts[f"{name}.description"] = f"Handles {vaguest} questions."
        return texts

    def list_calls(self, row: Row) -> list[dict[str, object]]:
        """The hand-off that a message needs, which every entrant is told."""
        owners = (name for name, labels in self.specialists.items() if row.reference in labels)
        return [{"name": "transfer_to_agent", "args": {"agent_name": name}} for name in owners]


def read_task(path: Path, *, handoff: bool = False) -> Task:
    splits: dict[str, list[Row]] = {"train": [], "val": [], "test": []}
    with path.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            splits[row["split"]].append(Row(row["prompt"], row["reference"]))
    task = Task(path.stem, splits)
    if not handoff:
        return task
    pairs = (task.labels[n : n + 2] for n in range(0, len(task.labels), 2))
    return Task(f"{task.name}-handoff", splits, {f"desk_{n}": p for n, p in enumerate(pairs, 1)})


def _instruct(labels: list[str]) -> str:
    return (
        "Classify the bank customer's message. "
        f"Answer with one label and nothing else: {', '.join(labels)}."
    )


async def answer(url: str, texts: Texts, prompt: str) -> str:
    """The last thing that the agent says under a bare ADK Runner."""
    runner, config = InMemoryRunner(build(url, texts)), RunConfig(max_llm_calls=MOST_CALLS)
    try:
        events = await runner.run_debug(prompt, run_config=config, quiet=True)
    except (LlmCallsLimitExceededError, ValueError):  # the second for an agent that is not there
        return ""
    contents = (event.content.parts or [] for event in reversed(events) if event.content)
    said = ("".join(part.text or "" for part in parts).strip() for parts in contents)
    return next(filter(None, said), "")


async def grade(url: str, texts: Texts, rows: list[Row]) -> list[bool]:
    return [await answer(url, texts, row.prompt) == row.reference for row in rows]
