"""The world: support tickets, and an agent that routes them."""

from __future__ import annotations

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import BaseModel

from evalkit import Case, Split, Turn, World

if TYPE_CHECKING:
    from google.adk.agents import LlmAgent

DRAFT = (
    "You route the support tickets of an online shop. Give each ticket one label: "
    "billing, delivery, account or technical. Answer with a JSON object that holds only the label."
)


class Routing(BaseModel):
    label: Literal["billing", "delivery", "account", "technical"]


class Tickets(World):
    """Route support tickets to one of four labels."""

    name = "tickets"
    instructions: ClassVar[Mapping[str, str]] = {"draft": DRAFT}

    def cases(self, split: Split) -> list[Case]:
        with Path(__file__).with_name("tickets.csv").open(encoding="utf-8", newline="") as file:
            return [_case(row) for row in csv.DictReader(file) if row["split"] == split]

    def agent(self) -> LlmAgent:
        # Not at the top: every evalkit command imports every plugin, and ADK takes seconds.
        from google.adk.agents import LlmAgent
        from google.genai import types

        return LlmAgent(
            name="router",
            model="gemini-3.8-flash",
            instruction=DRAFT,
            output_schema=Routing,
            generate_content_config=types.GenerateContentConfig(temperature=0),
        )


def _case(row: dict[str, str]) -> Case:
    reference = Routing.model_validate({"label": row["label"]}).model_dump_json()
    return Case(id=row["id"], turns=[Turn(user=row["text"], reference=reference)])
