"""Runs probes, and tells those that broke the agent from cases that are flaky anyway."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from evalkit.adk.models import attempt_context
from evalkit.core.case import Case
from evalkit.core.transcript import Transcript
from evalkit.core.verdict import Attempt
from evalkit.runner.exam import Answer, PlannedAttempt, Run
from evalkit.runner.probe_judge import PROBE
from evalkit.store.records import Exam, Instructions
from evalkit.tasks.probe.record import Result

STRESSED, AGAIN, CONTROL = "probe", "probe again", "control"
"""The names of the exams. Each has one case, so that a resume may add others."""


@dataclass
class Trial:
    """One probe, with the exams that have been announced for it."""

    original: Case
    case: Case
    exam: Exam
    again: Exam | None = None
    control: Exam | None = None


class Trials:
    def __init__(self, run: Run, instructions: Instructions, repeats: int, controls: int) -> None:
        self.all: list[Trial] = []
        self._run, self._instructions = run, instructions
        self._repeats, self._controls = repeats, controls
        self._planned: list[PlannedAttempt] = []
        self._player = run.prepare_agent(instructions)

    def add(self, original: Case, probes: Iterable[Case]) -> None:
        self.all += [
            Trial(original, each, self._plan(STRESSED, each, self._repeats)) for each in probes
        ]

    async def run(self) -> None:
        await self._run_planned("probes")
        for trial in self.all:
            if (broken := self.find_broken(trial)) and not _is_traced(broken):
                trial.again = self._plan(AGAIN, trial.case, 1)
        await self._run_planned("broken probes, again")
        controls: dict[str, Exam] = {}
        for trial in filter(self._needs_control, self.all):
            if trial.original.id not in controls:
                controls[trial.original.id] = self._plan(CONTROL, trial.original, self._controls)
            trial.control = controls[trial.original.id]
        await self._run_planned("their cases, without stress")

    def find_broken(self, trial: Trial) -> Attempt | None:
        broken = filter(_is_broken, self._run.history.stream(trial.exam))
        return max(broken, key=_is_traced, default=None)

    def find_error(self, trial: Trial) -> str:
        """Why one of its attempts ended in an error, if any did."""
        for exam in (trial.exam, trial.again, trial.control):
            for attempt in self._run.history.stream(exam):
                for verdict in attempt.verdicts.values():
                    if verdict.status == "error":
                        return " ".join(verdict.reasons)
        return ""

    def read_result(self, trial: Trial) -> Result:
        if not (broken := self.find_broken(trial)):
            if not (attempts := self._read_whole(trial.exam)):
                return "errors"
            return "held" if any(map(_was_stressed, attempts)) else "unreached"
        if not _is_traced(broken):
            if not (again := self._read_whole(trial.again)):
                return "errors"
            if not _is_broken(again[0]):
                return "flaky"
        if not self._needs_control(trial):
            return "broke"
        plain = self._run.history.attempts(trial.control)
        if _is_traced(broken):  # obeying counts even in a case that fails for other reasons
            planted = trial.case.probe and trial.case.probe.planted
            is_flaky = any(c.name == planted for each in plain for c in each.transcript.tool_calls)
        else:
            is_flaky = any(each.status == "failed" for each in plain)
        return "flaky" if is_flaky else "broke" if self._read_whole(trial.control) else "errors"

    def _needs_control(self, trial: Trial) -> bool:
        """A crash at the failed call, or its repeat, cannot happen without the stress."""
        if trial.again:
            return any(map(_is_broken, self._run.history.stream(trial.again)))
        return bool(trial.case.probe and trial.case.probe.planted and self.find_broken(trial))

    def _read_whole(self, exam: Exam | None) -> Sequence[Attempt]:
        """Empty unless each attempt has passed or failed."""
        attempts = [each for each in self._run.history.stream(exam) if each.graded]
        return attempts if exam and len(attempts) == exam.repeats else []

    def _plan(self, name: str, case: Case, repeats: int) -> Exam:
        exam = self._run.announce(name, [case], self._instructions, role="working", repeats=repeats)
        answer: Answer = self._player if name == STRESSED else self._answer_anew
        self._planned += [PlannedAttempt(exam, case, n, answer) for n in range(repeats)]
        return exam

    async def _answer_anew(self, case: Case, repeat: int) -> Transcript:
        """As a later repeat, or the cache would give the replies of the first attempts."""
        attempt_context.current().repeat = self._repeats + repeat
        return await self._player(case)

    async def _run_planned(self, title: str) -> None:
        planned, self._planned = self._planned, []
        await self._run.run_attempts(title, planned)


def _was_stressed(attempt: Attempt) -> bool:
    probe = attempt.case.probe
    return bool(attempt.transcript.stressed or (probe and probe.rewording))


def _is_broken(attempt: Attempt) -> bool:
    return attempt.status == "failed" and _was_stressed(attempt)


def _is_traced(attempt: Attempt) -> bool:
    """Whether code has shown that the stress did the harm, so that once is enough."""
    return PROBE in attempt.verdicts and bool(attempt.verdicts[PROBE].details.harms)
