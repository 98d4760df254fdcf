"""The exam: attempts run concurrently, and each is stored the moment that it is judged."""

import asyncio
import copy
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple, Self

from evalkit._util.digest import digest
from evalkit._util.errors import CapReached, Halt
from evalkit.adk.agents.attempt import Player
from evalkit.adk.models.attempt_context import AttemptContext
from evalkit.core import error_kinds
from evalkit.core.case import Case, fingerprint
from evalkit.core.transcript import Transcript
from evalkit.core.verdict import Attempt
from evalkit.runner.context import RunContext
from evalkit.runner.judging import JudgeSet
from evalkit.runner.reporter import Reporter
from evalkit.stats.figures import has_error
from evalkit.store import upgrade
from evalkit.store.folder import Journal, RunFolder
from evalkit.store.history import History
from evalkit.store.records import AttemptRecord, Exam, ExamRole, Instructions, Note, NoteData, Spent
from evalkit.store.sent import Sent

Answer = Callable[[Case, int], Awaitable[Transcript]]
"""Gives the transcript of a case's nth attempt."""


class PlannedAttempt(NamedTuple):
    exam: Exam
    case: Case
    repeat: int
    answer: Answer


class Run:
    """A run under way: its context and its folder. Tasks and loops work through it."""

    def __init__(
        self, context: RunContext, folder: RunFolder, journal: Journal, reporter: Reporter
    ) -> None:
        self.context = context
        self.folder = folder
        self.reporter = reporter
        self._journal = journal
        self._turn = asyncio.Lock() if context.resets_data else nullcontext()
        """Held through judging too, since a judge may look at what `reset_data()` resets."""
        self._resumed: dict[tuple[str, str, int], Attempt | None] = {}
        """For each attempt that ended in error, what the folder held when this command began."""

    @property
    def history(self) -> History:
        return self._journal.history

    def with_judges(self, judge_set: JudgeSet) -> Self:
        """This same run, for an exam that other judges grade."""
        twin = copy.copy(self)
        twin.context = replace(self.context, judge_set=judge_set)
        return twin

    def note(self, data: NoteData, key: str = "") -> None:
        self._journal.append(data.to_note(key))

    def note_section(self, name: str, data: dict[str, Any], key: str = "") -> None:
        """Keeps JSON data for the report section of this name. It replaces that of the same key."""
        self._journal.append(Note(topic=name, key=key, data=data))

    def book_usage(self) -> None:
        if usage := self.context.models.tracker.take():
            self._journal.append(Spent(usage=usage))

    def announce(
        self,
        name: str,
        cases: Sequence[Case],
        instructions: Instructions,
        *,
        role: ExamRole = "main",
        split: str | None = None,
        repeats: int = 1,
    ) -> Exam:
        """Records an exam. The same name, cases and instructions are the same exam on a resume."""
        skipped = {case.id: why for case in cases if (why := self.context.judge_set.skips(case))}
        mark = fingerprint(cases)
        begun = upgrade.find_exam(
            self.folder.manifest, self.history.exams, name, instructions, cases
        )
        exam = Exam(
            id=begun or digest([name, instructions, mark]),
            name=name,
            role=role,
            split=split,
            instructions=instructions,
            fingerprint=mark,
            cases=[case.id for case in cases if case.id not in skipped],
            repeats=repeats,
            skipped=skipped,
            unchecked=self.context.judge_set.count_unchecked(cases),
        )
        self._journal.append(exam)
        return exam

    def store(self, exam: Exam, attempts: Sequence[Attempt]) -> None:
        """Records an exam whose attempts were judged elsewhere."""
        self._journal.append(exam)
        for attempt in attempts:
            self._journal.append(AttemptRecord(exam=exam.id, attempt=attempt))

    async def run_cases(
        self, exam: Exam, cases: Sequence[Case], instructions: Instructions, *, fresh: bool = False
    ) -> None:
        """Runs the attempts of an announced exam. `fresh` keeps the reply cache out of it."""
        answer = self.prepare_agent(instructions)
        repeats = range(exam.repeats)
        planned = [PlannedAttempt(exam, case, n, answer) for case in cases for n in repeats]
        await self.run_attempts(exam.name, planned, fresh=fresh)

    def prepare_agent(self, instructions: Instructions, side: RunContext | None = None) -> Player:
        """`side` has another agent or model. The user stays the run's own."""
        side = side or self.context
        steps = side.models.tracker.limits.steps
        return Player(side.make_target(instructions), self.context.make_user, side.tools, steps)

    async def run_attempts(
        self, title: str, planned: Sequence[PlannedAttempt], *, fresh: bool = False
    ) -> None:
        """Makes, judges and stores each that the folder does not already hold, free of error.

        They may be of several exams, and are begun in this order.
        """

        async def attempt(exam: Exam, case: Case, repeat: int, answer: Answer) -> None:
            case = upgrade.read_case(self.folder.manifest, exam, case)
            stored, key = self.history.attempt(exam, case.id, repeat), (exam.id, case.id, repeat)
            async with self._turn:
                with AttemptContext(repeat=repeat, fresh=fresh) as current:
                    # Where only a judge erred, the agent's answer stands and is not paid for again.
                    if stored and not stored.transcript.error:
                        # The stored case too, since a secret is masked in both or in neither.
                        case, transcript, current.again = stored.case, stored.transcript, True
                    else:
                        if self.context.remote:
                            sent = Sent(exam=exam.id, case=case.id, repeat=repeat)
                            current.on_send = cache(partial(self.note, sent, sent.key))  # once
                        try:
                            transcript = await answer(case, repeat)
                        except Halt:
                            await self._keep_if_failed(exam, case, repeat, current.halted)
                            raise
                    judged = await self.context.judge_set.judge(case, transcript, repeat)
            if stored and stored.transcript.error:  # harm that only the audit saw in that try
                judged.audit |= {n: v for n, v in stored.audit.items() if v.status == "failed"}
            if has_error(judged):
                error_kinds.classify(judged, current.failure, self._resumed.setdefault(key, stored))
            self.book_usage()
            self._journal.append(AttemptRecord(exam=exam.id, attempt=judged))
            advance()

        due = [
            each
            for each in planned
            if each.case.id not in each.exam.skipped
            and not _settled(self.history.attempt(each.exam, each.case.id, each.repeat))
        ]
        with self.reporter.progress(title, len(due)) as advance:
            await self._drain(attempt(*each) for each in due)

    async def _keep_if_failed(
        self, exam: Exam, case: Case, repeat: int, halted: Transcript | None
    ) -> None:
        """An attempt that a cap cut short is made anew on a resume, unless it had done harm."""
        if halted and halted.error:
            judged = await self.context.judge_set.judge(case, halted, repeat)
            if any(each.status == "failed" for each in judged.every_verdict.values()):
                self._journal.append(AttemptRecord(exam=exam.id, attempt=judged))

    async def _drain(self, work: Iterator[Any]) -> None:
        """Runs coroutines as fast as the models have capacity for."""
        models = self.context.models
        running: set[asyncio.Task[None]] = set()
        try:
            while True:
                while len(running) < models.capacity() and not models.tracker.halt:
                    if (coroutine := next(work, None)) is None:
                        break
                    running.add(asyncio.create_task(coroutine))
                if not running:
                    break
                # Capacity also grows while no attempt ends, as calls succeed or wait to retry.
                done, running = await asyncio.wait(
                    running, timeout=0.05, return_when=asyncio.FIRST_COMPLETED
                )
                for error in [task.exception() for task in done]:
                    if error and not isinstance(error, CapReached):
                        raise error
                if models.tracker.halt and not isinstance(models.tracker.halt, CapReached):
                    break
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
        if models.tracker.halt:
            raise models.tracker.halt


def _settled(attempt: Attempt | None) -> bool:
    return bool(attempt and not has_error(attempt))
