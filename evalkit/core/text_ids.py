"""Names for the texts that a loop can rewrite, as they key every mapping of instructions.

`billing` is that agent's instruction, `billing.static_instruction` its static instruction,
`billing.description` what other agents are told of it, and `billing.tools.refund` the description
of its tool. An agent's name never has a dot.
"""

import re
from dataclasses import dataclass
from typing import Literal, Self

Kind = Literal["instruction", "static_instruction", "description", "tool"]

_TOOLS = "tools."


@dataclass(frozen=True)
class TextId:
    agent: str
    kind: Kind = "instruction"
    tool: str = ""

    @classmethod
    def parse(cls, name: str) -> Self:
        agent, _, rest = name.partition(".")
        if rest == "static_instruction":
            return cls(agent, "static_instruction")
        if rest == "description":
            return cls(agent, "description")
        if rest.startswith(_TOOLS):
            return cls(agent, "tool", rest.removeprefix(_TOOLS))
        return cls(name)

    @property
    def name(self) -> str:
        if self.kind == "tool":
            return f"{self.agent}.{_TOOLS}{self.tool}"
        return self.agent if self.kind == "instruction" else f"{self.agent}.{self.kind}"

    @property
    def is_template(self) -> bool:
        """Whether ADK fills its `{placeholders}`. It sends the other kinds as they are."""
        return self.kind == "instruction"

    @property
    def is_file_name(self) -> bool:
        """Whether `NAME.txt` is safe to write. A server may call its tools anything."""
        return self.agent.isidentifier() and bool(re.fullmatch(r"[\w.-]*", self.tool))

    def describe(self) -> str:
        if self.kind == "tool":
            return f"the description of {self.agent}'s tool {self.tool}"
        return f"the {self.kind} of {self.agent}"


def make_heading(name: str) -> str:
    """As in "Instruction of billing"."""
    words = TextId.parse(name).describe().removeprefix("the ")
    return words[0].upper() + words[1:]
