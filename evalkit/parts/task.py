"""What `task=` chooses: one thing that a command can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from evalkit.core.verdict import Attempt
from evalkit.parts.part import Part

SWEEP = "sweep"
"""What the parent run of a sweep stores in place of a task's name."""

_OF_THE_COMMAND = ("task", "config", "experiment", "hydra", "runs_dir", "report", "mlflow", "ui")
_OF_THE_AGENT = ("agent", "world", "model", "default_model", "tools", "install.path")

COMMON_KEYS = (*_OF_THE_COMMAND, *_OF_THE_AGENT)
"""Every task accepts these, so that a script can pass the same ones to all its commands."""

CALL_KEYS = ("limits", "concurrency", "cache", "cache_dir", "prices", "currency", "seed")
"""How models are called."""

JUDGING_KEYS = ("judge", "audit", "grader", *CALL_KEYS, "name", "run", "resume")
"""Those of a run that grades answers."""

ANSWERING_KEYS = ("instruction", "repeats", "user", *JUDGING_KEYS)
"""Those of a run in which the agent answers."""

CASE_KEYS = ("split", "cases", "tags")
"""Those that choose among the world's cases."""

EXAM_KEYS = (*CASE_KEYS, "skip_sealed", "fail_under", *ANSWERING_KEYS, "dry_run")
"""Those of a plain exam."""

LOOP_KEYS = ("loop", "coach", "gate", "margin", "baseline_model")
"""Those of a loop, and of the gate that ends it."""


@dataclass(frozen=True)
class ExamResults:
    """What a task is shown of the exams that it asked for."""

    attempts: list[Attempt]
    """At the chosen cases."""
    variants: dict[str, list[Attempt]]
    """At the cases of each further exam, by its name."""
    note_section: Callable[[str, dict[str, Any]], None]
    """Keeps JSON data in the run, for the report section of that name."""


class Task(Part, ABC):
    """Its docstring is its purpose in `--help`, and its options are the section of its name."""

    reads: ClassVar[Sequence[str]] = ()
    """The root keys that it reads, beyond those that every task accepts. A command line that sets
    another is refused. With `dry_run` among them, it has a dry run."""

    instead: ClassVar[Mapping[str, str]] = {}
    """For a key that it does not read, what to tell a user who sets it."""

    example: ClassVar[str] = ""
    """What follows `task=NAME` in a typical command."""

    examines: ClassVar[bool] = False
    """It stores a run of the agent on the world's cases, so a user's agent needs cases named."""

    gates: ClassVar[bool] = False
    """Its run is a gate: it sets a candidate against `baseline`, on the whole test split."""

    converses: ClassVar[bool] = False
    """Its run holds what the user asked the agent, and none of the world's cases."""

    takes_agent: ClassVar[bool] = False
    """`evaluate` may give it an agent object, which has no folder."""

    needs_code: ClassVar[bool] = False
    """It works on the agent's code, so it cannot take an agent at `agent.url`."""

    outputs: ClassVar[Sequence[str]] = ()
    """Its options that name a file to write. `run=` does not inherit them, a resume may change
    them, and a failed command leaves no stale report there."""

    portable: ClassVar[bool] = False
    """It writes nothing but its run, so a cluster can perform it in a copy of the project."""

    writes_project_file: ClassVar[bool] = False
    """So that file is not read."""

    names_run: ClassVar[bool] = True
    """Its name is part of the name that its runs get."""

    loads_adk: ClassVar[bool] = True
    """ADK is imported before it starts, while Ctrl-C can still cut those seconds short."""

    def __init__(self, options: Any) -> None:
        self.options = options

    @classmethod
    def check(cls, job: Any) -> None:
        """May refuse a command with `BadInput` at once, before ADK is imported."""

    @abstractmethod
    async def perform(self, job: Any) -> Any:
        """Takes an `evalkit.Job`, and returns an `evalkit.Outcome`."""

    @classmethod
    def accepts(cls, key: str) -> bool:
        """Whether a command line may set this dotted key."""
        known = (*COMMON_KEYS, *cls.reads, *([cls.name] if cls.Options.model_fields else []))
        steps = f"{key.replace('/', '.')}."
        return any(steps.startswith(f"{each}.") for each in known)
