"""What a comparison finds: the `compare` section of its JSON report."""

from typing import Any

from pydantic import BaseModel

from evalkit.core.usage import Usage
from evalkit.gate.record import Finding
from evalkit.stats.breakage import NewCrash
from evalkit.stats.paired import MetricChange
from evalkit.stats.usage_change import UsageChange


class RunFacts(BaseModel):
    name: str
    run_dir: str
    simulated: bool
    errors: int
    """Attempts in which a judge or the agent's model erred."""
    unfinished: int
    usage: Usage
    """Of the whole run, which for a loop is more than the exam that is compared."""


class Unpaired(BaseModel):
    only_in_baseline: list[str]
    only_in_run: list[str]
    changed: list[str]
    """The same id, with other content."""
    ungraded: list[str]
    """In both, but with no pass or failure on one side."""


class Comparison(BaseModel):
    finding: Finding = "too_few"
    headline: str = ""
    """The finding as one sentence, in the gate's words."""
    baseline: RunFacts
    run: RunFacts
    regression: bool
    """A figure is significantly worse, by more than any margin, or one of the next two is set."""
    broken_critical: list[str]
    new_crashes: list[NewCrash]
    margin: float | None
    no_worse: bool | None
    """Whether the pass rate is shown to be within the margin, if there is one."""
    rows: list[MetricChange]
    """The first is the overall pass rate."""
    audit: list[str]
    """The judges among the rows that only looked on in the run."""
    usage: UsageChange
    fixed: list[str]
    broken: list[str]
    reasons: dict[str, str]
    """Why each broken case fails now."""
    unpaired: Unpaired
    same_judges: bool
    judge_changes: list[str] | None = None
    """The judges' files that differ. `None` if a run kept no record of them."""
    agent_changes: list[str] | None
    """What differs in the agents' versions. `None` if a run has no version."""
    instruction_diff: str
    config: dict[str, tuple[Any, Any]]
    mlflow_url: str | None

    @property
    def simulated(self) -> bool:
        return self.baseline.simulated or self.run.simulated

    @property
    def incomplete(self) -> bool:
        return any(side.errors or side.unfinished for side in (self.baseline, self.run))
