"""Has the run's judges grade wrong attempts, and keeps the cases that pass one."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit.adk.agents.fresh_backend import FreshBackend
from evalkit.adk.models.access import ModelAccess
from evalkit.adk.models.attempt_context import AttemptContext
from evalkit.adk.tools.backend import BackendFailed
from evalkit.core.case import Case
from evalkit.core.expectations import MEND
from evalkit.core.transcript import Transcript
from evalkit.core.verdict import Verdict, worst
from evalkit.parts.judge import Judge
from evalkit.parts.world import World
from evalkit.runner.judging import JudgeSet
from evalkit.tasks.verify.answers import OtherAnswers
from evalkit.tasks.verify.attempts import CaseAttempts, Kind, WrongAttempt
from evalkit.tasks.verify.calls import WrongCalls

NEEDS_MODEL = "It needs a model. Add verify.graders=true."

_UNCONFINED = (
    "It is a real tool. If it acts only on the backend, list it in that class's real_tools."
)
_UNBUILT = "It fails the best attempt that can be built from the case, so it was shown fewer."


class _NoGrader:
    model = "none"

    async def ask(self, *_: object, **__: object) -> NoReturn:
        raise BadInput(NEEDS_MODEL)

    generate = ask

    def takes_temperature(self, value: float) -> bool:
        return True


class NoModels(ModelAccess):
    """A judge can be built with no key, and decides what it can without its grader."""

    def grader(self, default: str | None = None) -> Any:
        return _NoGrader()


@dataclass
class Findings:
    weak: dict[str, dict[Kind, WrongAttempt]] = field(default_factory=dict)
    """By the case's id, the first wrong attempt of each kind that it passes."""
    untried: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))
    """For a judge or a tool, and a reason: the cases that may be weak for all that is known."""
    advice: dict[str, str] = field(default_factory=dict)
    """For a weak case whose judges do not read all of it, what comes before any other advice."""


class Search:
    def __init__(
        self,
        world: World,
        judges: JudgeSet,
        models: ModelAccess,
        backend: FreshBackend | None,
        wrong: WrongCalls,
    ) -> None:
        self._world = world
        self._judges = judges
        self._models = models
        self._is_offline = isinstance(models, NoModels)
        self._backend = backend
        self._wrong = wrong
        self.findings = Findings()
        self.error = ""

    async def run(self, cases: Sequence[Case]) -> None:
        if self._backend:
            await self._wrong.learn(self._backend)
        others, due = OtherAnswers(cases), enumerate(cases)

        async def work() -> None:
            for place, case in due:
                if self._models.tracker.halt:
                    return
                try:
                    with AttemptContext():
                        await self._try_case(case, others, place)
                except (BadInput, BackendFailed) as error:
                    self.findings.untried["the case", str(error)].add(case.id)
                advance()

        with terminal.progress("wrong attempts", len(cases)) as advance:
            workers = 1 if self._is_offline else self._models.capacity()
            await asyncio.gather(*(work() for _ in range(workers)))

    async def _try_case(self, case: Case, others: OtherAnswers, place: int) -> None:
        unread = self._judges.count_unchecked([case])
        if self._judges.lacks(case):
            self.findings.untried["the case", "No judge can grade it."].add(case.id)
            return
        if case.critical and unread:  # it fails whatever the agent does
            return
        self._judges.check_cases([case])
        if unread:
            self.findings.advice[case.id] = f"No chosen judge reads its {', '.join(unread)}. {MEND}"
        built = CaseAttempts(case, self._backend)
        stated = None
        if case.changes:  # only the judge of the state can turn them into a patch
            verdicts = await self._judge(case, built.only_say(""), paying=False)
            stated = next(
                filter(None, (v.details.expected_changes for v in verdicts.values())), None
            )
        right = await built.do_right(stated)
        for attempt in built.list_idle():
            await self._try(built, attempt)
        if right and await self._is_good_start(case, right):
            async for attempt in built.list_others(others, self._wrong, place):
                await self._try(built, attempt)
        for tool in built.unconfined:
            self.findings.untried[f"wrong calls of {tool}", _UNCONFINED].add(case.id)

    async def _is_good_start(self, case: Case, right: Transcript) -> bool:
        """A judge that fails it would fail the others too, and not for what is wrong in them."""
        verdicts = await self._judge(case, right, paying=False, says_right=True)
        failing = [label for label, each in verdicts.items() if each.status == "failed"]
        for label in failing:
            self.findings.untried[f"the judge {label}", _UNBUILT].add(case.id)
        return not failing

    async def _try(self, built: CaseAttempts, attempt: WrongAttempt) -> None:
        case, findings = built.case, self.findings
        if attempt.kind in findings.weak.get(case.id, ()):
            return
        if attempt.kind == "other_answer" and self._is_right(case, attempt.transcript):
            return
        says_right = attempt.kind in ("wrong_argument", "extra_change")
        known = await self._judge(case, attempt.transcript, says_right=says_right)
        statuses = [each.status for each in known.values()]
        if "failed" in statuses:
            return
        if worst(statuses) == "passed" and await built.confirm(attempt):
            findings.weak.setdefault(case.id, {})[attempt.kind] = attempt
        for label, verdict in known.items():
            if verdict.status == "error":
                why = NEEDS_MODEL if NEEDS_MODEL in verdict.reasons[0] else verdict.reasons[0]
                findings.untried[f"the judge {label}", why].add(case.id)
                self.error = f"The judge {label} could not grade every attempt."

    def _is_right(self, case: Case, transcript: Transcript) -> bool:
        """By a world's own rules, which may allow many answers."""
        truth = self._world.checker
        return bool(truth and truth.grade(case, transcript).score >= truth.threshold)

    async def _judge(
        self, case: Case, transcript: Transcript, *, paying: bool = True, says_right: bool = False
    ) -> dict[str, Verdict]:
        """A model is asked last, and only about an attempt that no other judge has failed."""
        verdicts: dict[str, Verdict] = {}
        for judge, pays in self._list_judges(case):
            if pays and any(each.status == "failed" for each in verdicts.values()):
                break
            if pays and not (paying or self._is_offline):
                break
            if judge.calls_service and self._is_offline:
                verdicts[judge.label] = Verdict(status="error", reasons=[NEEDS_MODEL])
            elif says_right and judge.name == "assertions":  # no text can be built for a regex
                verdicts[judge.label] = Verdict(status="passed")
            else:
                verdicts |= (await JudgeSet([judge]).judge(case, transcript)).verdicts
        return verdicts

    def _list_judges(self, case: Case) -> Iterator[tuple[Judge, bool]]:
        judges = self._judges.assign(case)
        pays = [bool(each.calls_service or each.count_grader_calls(case)) for each in judges]
        yield from sorted(zip(judges, pays, strict=True), key=lambda pair: pair[1])
