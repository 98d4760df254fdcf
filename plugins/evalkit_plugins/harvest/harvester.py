"""Judges each conversation, and keeps the failures, and any sample of the passes, as cases.

Judges see what was really said. Personal data is replaced in all that is kept or shown.
"""

import asyncio
from collections.abc import Iterable
from typing import Any, TypeVar

from evalkit._util.digest import digest
from evalkit._util.errors import describe
from evalkit._util.pii import replace
from evalkit.adk.models.attempt_context import AttemptContext
from evalkit.core.case import Case, fingerprint
from evalkit.core.transcript import Transcript
from evalkit.core.verdict import Attempt, Verdict
from evalkit.parts.judge import Skip
from evalkit.runner.exam import Run
from evalkit.store.records import Exam
from evalkit_plugins.harvest.events import LoggedEvent
from evalkit_plugins.harvest.logged_turn import Reason, Unusable
from evalkit_plugins.harvest.options import HarvestOptions
from evalkit_plugins.harvest.output import HarvestedCase, HarvestFile
from evalkit_plugins.harvest.rebuilding import Conversation
from evalkit_plugins.harvest.regression import Sample, to_regression_case
from evalkit_plugins.harvest.tally import MOST_EXAMPLES, Counts, Example, Regression, Skipped, Tally

T = TypeVar("T")

MOST_STORED = 1000
"""A run keeps so many conversations whole. Of more, it keeps so many failures and errors."""

_EXAM = digest("harvest")


class Harvester:
    def __init__(
        self, run: Run, options: HarvestOptions, output: HarvestFile, tally: Tally
    ) -> None:
        self._run, self._options, self._output, self._tally = run, options, output, tally
        self._harvested: list[HarvestedCase] = []
        self._passing = Sample(options.passing)
        self._attempts: list[Attempt] = []
        self._skipped: dict[str, list[str]] = {}
        self._slots_left = dict.fromkeys(("failed", "error"), MOST_STORED)
        earlier = run.history.attempts(run.history.exams.get(_EXAM))
        self._already_judged = {each.case.id: each for each in earlier if each.graded}

    async def judge_all(self, conversations: Iterable[list[LoggedEvent]]) -> None:
        """Judges as many at once as the grader has capacity for."""
        models = self._run.context.models
        running: set[asyncio.Task[None]] = set()
        try:
            for events in conversations:
                running.add(asyncio.create_task(self._process(Conversation(events))))
                while len(running) >= models.capacity():
                    done, running = await asyncio.wait(running, return_when="FIRST_COMPLETED")
                    await asyncio.gather(*done)
            await asyncio.gather(*running)
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    def store(self) -> None:
        """Only a run that holds every conversation has a main exam, and so a pass rate."""
        whole = self._tally.all_stored = self._tally.conversations <= MOST_STORED
        attempts = [each for each in self._attempts if whole or each.status != "passed"]
        attempts.sort(key=lambda each: each.transcript.started)
        exam = Exam(
            id=_EXAM,
            name="production" if whole else "some production failures",
            role="main" if whole else "working",
            fingerprint=fingerprint(each.case for each in attempts),
            cases=[each.case.id for each in attempts],
            skipped=self._skipped if whole else {},
        )
        self._run.store(exam, attempts)
        if not whole:
            self._run.note(Counts(**self._tally.counts))

    def write(self) -> None:
        self._harvested.sort(key=lambda each: each.provenance["started"])
        cases = self._tally.cases
        cases.added = self._output.add(self._harvested)
        cases.known += len(self._harvested) - cases.added  # another harvest was quicker

    def write_passing(self, output: HarvestFile) -> None:
        sample = [
            HarvestedCase(
                to_regression_case(self._pseudonymise_attempt(attempt)), self._trace(found)
            )
            for attempt, found in self._passing.chosen()
        ]
        sample.sort(key=lambda each: each.provenance["started"])
        added = output.add(sample)
        self._tally.regression = Regression(
            out=str(self._options.passing_out), added=added, known=len(sample) - added
        )

    async def _process(self, conversation: Conversation) -> None:
        try:
            attempt = await self._judge(conversation)
        except Unusable as why:
            return self._skip(conversation, why.reason, str(why))
        status = attempt.status
        if status == "skipped":
            lack = "; ".join(_reasons(attempt, status)) or "they state nothing to check"
            return self._skip(conversation, "no_judge", lack)
        self._count(status)
        if status == "passed" and self._options.passing:
            self._passing.offer(attempt, conversation.provenance())
        stored = self._tally.conversations <= MOST_STORED or self._slots_left.get(status, 0) > 0
        wanted = status == "failed" and self._is_wanted(attempt.case)
        if not (stored or wanted):
            return None
        safe = self._pseudonymise_attempt(attempt)
        if stored:
            self._attempts.append(safe)
            if status in self._slots_left:
                self._slots_left[status] -= 1
        if wanted:
            self._collect(conversation, safe)
            self._output.keys.add(attempt.case.question)
        elif status == "error" and len(self._tally.errors) < MOST_EXAMPLES:
            self._tally.errors.append(self._example(conversation, _reasons(safe, status)[0]))
        return None

    async def _judge(self, conversation: Conversation) -> Attempt:
        context = self._run.context
        if self._options.app not in (None, conversation.app):
            raise Unusable("other_app", f"It belongs to the app {conversation.app!r}.")
        case, transcript = conversation.rebuild()
        judged = self._already_judged.get(case.id)
        if judged and len(judged.case.turns) == len(case.turns):
            return judged  # a resumed run does not pay for it again
        if context.models.tracker.halt:
            raise Unusable("stopped", "The run stopped before it was judged.")
        if context.world.forbidden:
            # They are forbidden beyond the expected calls, and here nobody has said what to expect.
            case.forbidden = []
        try:
            case = context.world.recognise(case)
        except Skip as why:
            raise Unusable("not_recognised", str(why)) from None
        except (Exception, SystemExit) as error:
            return _crashed(case, transcript, error)
        # Past the reply cache, since a grader's reply may quote personal data.
        with AttemptContext(fresh=self._options.replace_personal):
            attempt = await context.judge_set.judge(case, transcript)
        self._run.book_usage()
        return attempt

    def _is_wanted(self, case: Case) -> bool:
        if not self._output.keys.isdisjoint((case.id, case.question)):
            self._tally.cases.known += 1
        elif len(self._harvested) >= self._options.limit:
            self._tally.cases.over_limit += 1
        else:
            return True
        return False

    def _collect(self, conversation: Conversation, safe: Attempt) -> None:
        provenance = self._trace(conversation.provenance()) | {"reasons": _reasons(safe, "failed")}
        new = HarvestedCase(safe.case, provenance)
        if self._output.keys.isdisjoint(keys := new.keys):
            self._harvested.append(new)
            self._output.keys |= keys
        else:
            self._tally.cases.known += 1

    def _trace(self, found: dict[str, Any]) -> dict[str, Any]:
        """Where a case came from: the source, the rows in it, and this run."""
        run = self._run.folder.manifest.id
        return {"source": self._tally.source, **self._pseudonymise(found), "run": run}

    def _skip(self, conversation: Conversation, reason: Reason, detail: str) -> None:
        self._count("skipped")
        skipped = self._tally.skipped.setdefault(reason, Skipped())
        skipped.count += 1
        if len(skipped.examples) < MOST_EXAMPLES:
            skipped.examples.append(self._example(conversation, self._pseudonymise(detail)))
        if self._tally.conversations <= MOST_STORED:
            self._skipped[conversation.id] = [self._pseudonymise(detail)]

    def _count(self, status: str) -> None:
        self._tally.conversations += 1
        self._tally.counts[status] += 1

    def _example(self, conversation: Conversation, why: str) -> Example:
        return Example(where=f"session {self._pseudonymise(conversation.session)}", why=why[:400])

    def _pseudonymise_attempt(self, attempt: Attempt) -> Attempt:
        if attempt is self._already_judged.get(attempt.case.id):
            return attempt
        # All at once, so that what one part shows to be a phone number is replaced in the others.
        data = self._pseudonymise(attempt.model_dump(mode="json", exclude={"case": {"id"}}))
        data["case"]["id"] = attempt.case.id
        return Attempt.model_validate(data)

    def _pseudonymise(self, data: T) -> T:
        return replace.replaced(data) if self._options.replace_personal else data


def _crashed(case: Case, transcript: Transcript, error: BaseException) -> Attempt:
    verdict = Verdict(status="error", reasons=[f"The world crashed on it: {describe(error)}"])
    return Attempt(case=case, transcript=transcript, verdicts={"world": verdict})


def _reasons(attempt: Attempt, status: str) -> list[str]:
    verdicts = ((label, v) for label, v in attempt.verdicts.items() if v.status == status)
    return [f"{label}: {why}" for label, v in verdicts for why in v.reasons or [status]]
