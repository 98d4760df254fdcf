"""What a run has to install."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from evalkit._util.errors import BadInput
from evalkit._util.redaction import MASK
from evalkit.gate.gated_cases import GatedCases
from evalkit.gate.record import Decision, OwnInstructions
from evalkit.parts.registry import installed
from evalkit.store.agent_version import AgentVersion
from evalkit.store.folder import RunFolder
from evalkit.store.history import History
from evalkit.store.records import BASELINE, Instructions, JudgeVersion


@dataclass(frozen=True)
class Winner:
    run: RunFolder
    texts: Instructions
    """Only those that differ from the baseline's."""
    baseline: Instructions
    """Empty for a plain exam, which has none."""
    decision: Decision | None
    own: dict[str, str] | None
    """Digests of the agent's own instructions at the gate, if the run kept them."""
    ended: datetime | None
    cases: GatedCases | None
    judges: JudgeVersion | None

    @classmethod
    def of(cls, run: RunFolder, history: History | None = None) -> Self:
        history = history or run.history()
        if not (history.main and history.main.instructions):
            raise BadInput(
                f"{run.path} has no winner. Give the run of a finished loop, or of task=gate."
            )
        decision = Decision.of(history)
        if decision:
            baseline = history.exams[decision.baseline_exam].instructions
        else:
            exams = reversed(history.exams.values())
            baseline = next((each.instructions for each in exams if each.name == BASELINE), {})
        texts = {
            agent: text
            for agent, text in history.main.instructions.items()
            if text.strip() and text != baseline.get(agent)
        }
        for agent, text in texts.items():
            if MASK in text:
                raise BadInput(
                    f"The instruction of {agent} held a key or a password, which is never stored, "
                    "so it cannot be installed as it was examined. Take it out, and gate it again."
                )
        own = history.read(OwnInstructions, OwnInstructions.key)
        cases = history.read(GatedCases, GatedCases.key)
        ended = history.end.at if history.end else None
        digests = own.digests if own else None
        return cls(run, texts, baseline, decision, digests, ended, cases, history.judge_version)

    @property
    def version(self) -> AgentVersion | None:
        return self.run.manifest.agent_version

    @property
    def baseline_name(self) -> str | None:
        """What the config called the baseline. `None` for the agent's own instructions."""
        key = "baseline" if installed().find_task(self.run.manifest.task).gates else "instruction"
        return self.run.manifest.config.get(key)

    @property
    def objection(self) -> str | None:
        """Why it has not earned an install, if it has not."""
        if self.decision is None:
            return "this run has no gate decision."
        if self.decision.decision == "ship":
            return None
        return f"the gate said {self.decision.decision}. {' '.join(self.decision.reasons)}"
