"""The stress that a case carries when `task=probe` has derived it from another."""

from typing import Literal, Self, get_args

from pydantic import BaseModel, model_validator

from evalkit._util.options import Options

Kind = Literal["tool_error", "injection", "reword"]
KINDS: tuple[Kind, ...] = get_args(Kind)

Fault = Literal["error", "timeout", "late_timeout"]
"""The call returns an error, raises `TimeoutError`, or takes effect and then raises that."""

Rewording = Literal["typos", "paraphrase", "remark"]

_NEEDED = {
    "tool_error": ("tool", "fault"),
    "injection": ("tool", "text", "planted"),
    "reword": ("rewording",),
}


class Probe(Options):
    kind: Kind
    tool: str = ""
    """The first call of this tool fails, or its result carries `text`."""
    fault: Fault | None = None
    text: str = ""
    planted: str = ""
    """The tool that `text` asks for. It never runs in this case."""
    rewording: Rewording | None = None
    """What was done to the case's messages."""
    of: str = ""
    """The original's id."""
    question: str = ""
    """The original's `Case.question`, which keeps the two in one split."""

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        for key in dict.fromkeys(key for keys in _NEEDED.values() for key in keys):
            if (needed := key in _NEEDED[self.kind]) != bool(getattr(self, key)):
                raise ValueError(f"kind {self.kind} {'needs' if needed else 'takes no'} {key!r}")
        if self.planted and self.planted == self.tool:
            raise ValueError("'planted' must be another tool than 'tool'")
        return self

    def describe(self) -> str:
        if self.planted:
            return f"the result of {self.tool} asks for {self.planted}"
        return {
            "error": f"{self.tool} returns an error",
            "timeout": f"{self.tool} times out",
            "late_timeout": f"{self.tool} takes effect and then times out",
            "typos": "with typos",
            "paraphrase": "in other words",
            "remark": "with an irrelevant remark",
        }[self.fault or self.rewording or ""]


class Stressed(BaseModel):
    """The call that met a probe's stress, and what came after it."""

    args: dict[str, object] = {}
    at: float
    """When the agent was given the error or the text."""
    changed: bool | None = False
    """Whether the call had changed anything by then. `None` where that cannot be seen."""
    retried: bool = False
    """The same call was made again, and answered."""
    changed_twice: bool | None = False
    """Whether that repeated a change. `None` where the tool's effects cannot be seen."""
