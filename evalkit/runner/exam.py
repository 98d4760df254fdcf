"""The exam: attempts run concurrently, and each is stored the moment that it is judged."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any

from evalkit._util import terminal
from evalkit._util.digest import digest
from evalkit._util.errors import CapReached
from evalkit._util.exits import contain_exits
from evalkit.adk.agents.attempt import run_attempt
from evalkit.adk.models.attempt_context import AttemptContext
from evalkit.core.case import Case, drop_extra_columns, fingerprint
from evalkit.core.crashes import explain, locate
from evalkit.core.transcript import Transcript
from evalkit.core.verdict import Attempt
from evalkit.runner.context import RunContext
from evalkit.store.folder import Journal, RunFolder
from evalkit.store.history import History
from evalkit.store.records import AttemptRecord, Exam, ExamRole, Instructions, NoteData, Spent

Answer = Callable[[Case, int], Awaitable[Transcript]]
"""Gives the transcript of a case's nth attempt."""


class Run:
    """A run under way: its context and its folder. Tasks and loops work through it."""

    def __init__(self, context: RunContext, folder: RunFolder, journal: Journal) -> None:
        self.context = context
        self.folder = folder
        self._journal = journal
        self._alone = asyncio.Lock()

    @property
    def history(self) -> History:
        return self._journal.history

    def note(self, data: NoteData, key: str = "") -> None:
        self._journal.append(data.to_note(key))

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
        exam = Exam(
            id=digest([name, instructions, mark]),
            name=name,
            role=role,
            split=split,
            instructions=instructions,
            fingerprint=mark,
            cases=[case.id for case in cases if case.id not in skipped],
            repeats=repeats,
            skipped=skipped,
        )
        self._journal.append(exam)
        return exam

    def store(self, exam: Exam, attempts: Sequence[Attempt]) -> None:
        """Records an exam whose attempts were judged elsewhere."""
        self._journal.append(exam)
        for attempt in attempts:
            self._journal.append(AttemptRecord(exam=exam.id, attempt=attempt))

    async def examine(
        self, exam: Exam, cases: Sequence[Case], instructions: Instructions, *, fresh: bool = False
    ) -> list[Attempt]:
        """Runs the attempts of an announced exam. `fresh` keeps the reply cache out of it."""
        agent, models = self.context.agent, self.context.models
        tools, services = self.context.tools, self.context.services
        app = agent.instrumented(models, instructions, tools.cache)

        async def answer(case: Case, repeat: int) -> Transcript:
            user = self.context.user_config(case)
            if agent.reset is None:
                return await run_attempt(app, case, models, user, tools, services)
            async with self._alone:
                try:
                    with contain_exits():
                        if inspect.isawaitable(done := agent.reset()):
                            await done
                except Exception as error:
                    crash = locate(error).model_copy(update={"site": "reset_data"})
                    return Transcript(error=f"reset_data() raised {explain(error)}", crash=crash)
                return await run_attempt(app, case, models, user, tools, services)

        if not self.folder.manifest.extra_columns:  # so that all its attempts are of like cases
            cases = list(map(drop_extra_columns, cases))
        wanted = [(case, n) for case in cases for n in range(exam.repeats)]
        return await self.judge(exam, wanted, answer, fresh=fresh)

    async def judge(
        self,
        exam: Exam,
        wanted: Sequence[tuple[Case, int]],
        answer: Answer,
        *,
        fresh: bool = False,
    ) -> list[Attempt]:
        """Judges and stores each attempt that the folder does not already hold, free of error."""

        async def attempt(case: Case, repeat: int) -> None:
            with AttemptContext(repeat=repeat, fresh=fresh) as current:
                stored = self.history.attempt(exam, case.id, repeat)
                # Where only a judge erred, the agent's answer stands and is not paid for again.
                if stored and not stored.transcript.error:
                    # The stored case too, since a secret is masked in both or in neither.
                    case, transcript, current.again = stored.case, stored.transcript, True
                else:
                    transcript = await answer(case, repeat)
                judged = await self.context.judge_set.judge(case, transcript, repeat)
            self.book_usage()
            self._journal.append(AttemptRecord(exam=exam.id, attempt=judged))
            advance()

        due = [
            (case, repeat)
            for case, repeat in wanted
            if case.id not in exam.skipped
            and not _settled(self.history.attempt(exam, case.id, repeat))
        ]
        with terminal.progress(exam.name, len(due)) as advance:
            await self._drain(attempt(*each) for each in due)
        return self.history.attempts(exam)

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
    return bool(attempt and all(v.status != "error" for v in attempt.every_verdict.values()))
