"""The study that a loop is handed: it runs the exams, and keeps the lineage."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evalkit._util import diffs
from evalkit._util.digest import digest
from evalkit._util.errors import Halt
from evalkit.core.case import Case
from evalkit.core.error_kinds import PERMANENT, list_kinds
from evalkit.core.verdict import Attempt, Verdict
from evalkit.loop import display, validation
from evalkit.loop.ablation import Key
from evalkit.loop.coach import RunCoach
from evalkit.loop.guidance import Guidance
from evalkit.loop.record import Candidate
from evalkit.loop.start_check import StartCheck
from evalkit.loop.text_choice import TextChoice
from evalkit.loop.winner import Pruned, prune_winner
from evalkit.parts.loop import Coach, Proposal, Syllabus, Trial
from evalkit.reports.causes import list_objections
from evalkit.runner.exam import Run
from evalkit.stats.summary import summarise
from evalkit.store.records import Exam, Instructions


class NoCasesLeft(Halt):
    """Every case of a split ends in a permanent error under the start's instructions."""


@dataclass(frozen=True)
class _SplitExam:
    """Where some instructions' attempts at one split are kept, and which have been asked for."""

    exam: Exam
    asked: set[str]


class RunStudy:
    def __init__(
        self,
        run: Run,
        syllabus: Syllabus,
        baseline: Instructions,
        coach: RunCoach | None,
        passages: Mapping[str, Sequence[str]],
        choice: TextChoice,
    ) -> None:
        self.syllabus = syllabus
        self._run = run
        self._baseline = baseline
        self._coach = coach
        self._passages = passages
        self._choice = choice
        self._splits = {
            "train": {case.id: case for case in syllabus.train},
            "val": {case.id: case for case in syllabus.val},
        }
        self._exams: dict[tuple[str, str], _SplitExam] = {}
        start = dict(syllabus.start.instructions)
        self._candidates = [Candidate(number=0, instructions=start, fate="kept")]
        self._undecided = {0}
        self._pruned: dict[str, int] = {}
        """The number of each text that pruning has tried, by its digest."""
        self._left_out: dict[str, dict[str, str]] = {split: {} for split in self._splits}
        self._start_check = StartCheck(run, baseline, list(start), choice)

    @property
    def coach(self) -> Coach:
        if self._coach is None:
            raise TypeError("This loop asks for the coach, though it says `coached = False`.")
        return self._coach

    @property
    def metric_calls(self) -> int:
        history = self._run.history
        return sum(
            history.holds(entry.exam, case, 0)
            for entry in self._exams.values()
            for case in entry.asked
        )

    @property
    def left_out(self) -> dict[str, str]:
        """The cases that are set aside, each with its error."""
        return self._left_out["train"] | self._left_out["val"]

    async def examine(self, candidate: Proposal, cases: Sequence[Case]) -> Trial:
        split = self._split_of(cases)
        record = self._candidates[candidate.number]
        texts = record.instructions
        due = await self._run_due(f"candidate {record.number}", texts, split, [c.id for c in cases])
        entry = self._exams[digest(texts), split]
        exam, asked = entry.exam, entry.asked
        if due:
            if record.number == 0:
                self._leave_out(exam, split, due)
            elif record.fate == "kept":
                self._leave_out(exam, split, set(due) - self._list_tried_elsewhere(exam, split))
        attempts = self._attempts(exam, split, [case.id for case in cases])
        _halt_on_error(attempts)
        if due and record.number == 0:
            so_far = self._attempts(exam, split, (name for name in exam.cases if name in asked))
            await self._start_check.review(so_far, whole=len(so_far) == len(exam.cases))
        return Trial(candidate, [each.model_copy(update={"audit": {}}) for each in attempts])

    def choose_texts(self, trial: Trial) -> list[str]:
        return self._choice.choose(trial.failures)

    def propose(
        self,
        after: Trial,
        instructions: Mapping[str, str],
        *,
        remarks: Sequence[str] = (),
        objection: str = "",
    ) -> Proposal | None:
        parent = self._candidates[after.candidate.number]
        if others := instructions.keys() - parent.instructions.keys():
            raise ValueError(f"{', '.join(sorted(others))} is not among loop.agents.")
        if self._choice.auto and any(instructions.values()):  # one bad reply spoils no other
            instructions = {name: text for name, text in instructions.items() if text}
        texts = parent.instructions | {agent: text.strip() for agent, text in instructions.items()}
        invalid = validation.objection(parent.instructions, texts, self._passages)
        why = invalid or objection or self._repeats(texts)
        if self._coach and (fault := self._coach.take_fault()) and not all(instructions.values()):
            why = fault
        number = len(self._candidates)
        sides = f"{parent.number}/{{}}.txt", f"{number}/{{}}.txt"
        child = Candidate(
            number=number,
            parent=parent.number,
            instructions=texts,
            diff=diffs.unified(parent.instructions, texts, sides, context=1),
            reasons=list_objections(after.failures),
            fate="refused" if why else "dropped",
            why=why,
            remarks=list(remarks),
        )
        self._candidates.append(child)
        display.show_proposal(child, parent, self._run.folder)
        if why:
            self._record(child)
            return None
        self._undecided.add(child.number)
        return Proposal(child.number, dict(texts))

    def keep(self, trial: Trial) -> None:
        self._decide(trial, fate="kept", why="")

    def drop(self, trial: Trial, why: str) -> None:
        self._decide(trial, fate="dropped", why=why)

    def close(self, winner: Proposal) -> Candidate:
        """Records what the loop left undecided, and gives the winner as it was validated."""
        for number in sorted(self._undecided):
            why = "the loop left it undecided" if number else ""
            self._record(self._candidates[number].model_copy(update={"why": why}))
        if (record := self._candidates[winner.number]).fate != "kept":
            raise ValueError(f"The loop names candidate {winner.number}, which it never kept.")
        return record

    async def prune(self, winner: Candidate, guidance: Guidance, budget: int) -> Pruned:
        reaches = self._start_check.reaches
        return await prune_winner(
            self, self.syllabus, winner.instructions, guidance, budget, reaches
        )

    def recall(self, texts: Instructions) -> dict[Key, Attempt]:
        """For pruning. Only what was asked for, since a resumed run's folder holds more."""
        found: dict[Key, Attempt] = {}
        for split, cases in self._splits.items():
            if entry := self._exams.get((digest(texts), split)):
                attempts = self._attempts(
                    entry.exam, split, filter(entry.asked.__contains__, cases)
                )
                found |= {(split, each.case.id): each for each in attempts}
        return found

    def recall_all(self) -> Iterable[Attempt]:
        for (_, split), entry in self._exams.items():
            yield from self._attempts(entry.exam, split, sorted(entry.asked))

    async def attempt(self, texts: Instructions, cases: Sequence[Key]) -> None:
        """For pruning, whose texts are no candidates."""
        number = self._pruned.setdefault(digest(texts), len(self._pruned) + 1)
        for split in self._splits:
            if ids := [name for where, name in cases if where == split]:
                await self._run_due(f"pruning trial {number}", texts, split, ids)
                _halt_on_error(self._attempts(self._exams[digest(texts), split].exam, split, ids))

    async def _run_due(
        self, title: str, texts: Instructions, split: str, ids: Sequence[str]
    ) -> list[str]:
        """Runs the cases that these texts have not been asked, and gives their ids."""
        instructions, cases = self._baseline | texts, self._splits[split]
        if (key := (digest(texts), split)) not in self._exams:
            name, whole = f"{title} on {split}", list(cases.values())
            exam = self._run.announce(name, whole, instructions, role="working", split=split)
            self._exams[key] = _SplitExam(exam, set())
        exam, asked = self._exams[key].exam, self._exams[key].asked
        if due := [name for name in dict.fromkeys(ids) if name not in asked]:
            asked.update(due)
            await self._run.run_cases(exam, [cases[name] for name in due], instructions)
            done = self._attempts(exam, split, (name for name in exam.cases if name in asked))
            # A judge's error gets a second chance, which costs the agent no attempt.
            if again := [a.case for a in done if a.status == "error" and not a.transcript.error]:
                await self._run.run_cases(exam, again, instructions)
        return due

    def _list_tried_elsewhere(self, exam: Exam, split: str) -> set[str]:
        others = (each for key, each in self._exams.items() if key[1] == split)
        return {name for each in others if each.exam is not exam for name in each.asked}

    def _leave_out(self, exam: Exam, split: str, ids: Iterable[str]) -> None:
        """Excludes the cases that hit a permanent error when the start or a kept candidate first
        ran them. To run the start on them as well could overshoot the budget."""
        for name in sorted(ids):
            attempt = self._run.history.attempt(exam, name, 0)
            if attempt and (why := _find_permanent_error(attempt)):
                self._left_out[split][attempt.case.id] = why
                display.warn_left_out(name, why)
        if len(self._left_out[split]) == len(self._splits[split]):
            raise NoCasesLeft(f"The loop has no case left in {split}.")

    def _attempts(self, exam: Exam, split: str, ids: Iterable[str]) -> list[Attempt]:
        """With the syllabus's own cases, since a stored one differs wherever it is masked."""
        cases, history = self._splits[split], self._run.history
        found = ((cases[name], history.attempt(exam, name, 0)) for name in ids)
        return [
            attempt.model_copy(update={"case": case, "verdicts": self._resolve(attempt, split)})
            for case, attempt in found
            if attempt
        ]

    def _resolve(self, attempt: Attempt, split: str) -> dict[str, Verdict]:
        """Its verdicts as the loop sees them. A permanent error of a candidate's is its failure."""
        if attempt.case.id in self._left_out[split]:
            return dict.fromkeys(attempt.verdicts, Verdict(status="skipped"))
        if not _find_permanent_error(attempt):
            return attempt.verdicts
        return {
            label: Verdict(status="failed", score=0, reasons=verdict.reasons)
            if verdict.status == "error"
            else verdict
            for label, verdict in attempt.verdicts.items()
        }

    def _split_of(self, cases: Sequence[Case]) -> str:
        for split, known in self._splits.items():
            if cases and all(
                case.id in known and known[case.id].question == case.question for case in cases
            ):
                return split
        raise ValueError("A loop examines cases of its syllabus: some of train, or some of val.")

    def _repeats(self, texts: Instructions) -> str:
        kept = (each for each in self._candidates if each.fate == "kept")
        twin = next((each for each in kept if validation.same(each.instructions, texts)), None)
        return f"it repeats candidate {twin.number}" if twin else ""

    def _decide(self, trial: Trial, **decision: str) -> None:
        record = self._candidates[trial.candidate.number]
        self._record(record.model_copy(update=decision | self._marks(record, trial)))

    def _marks(self, record: Candidate, trial: Trial) -> dict[str, Any]:
        """The trial's scores, with the audit's put back from the run folder."""
        split = self._split_of([each.case for each in trial.attempts])
        exam = self._exams[digest(record.instructions), split].exam
        cases = {each.case.id for each in trial.attempts}
        attempts = self._attempts(exam, split, (name for name in exam.cases if name in cases))
        summary = summarise(attempts)
        scored = {label: each for label, each in summary.judges.items() if each.score is not None}
        earlier = self._find_parents_attempts(record, split)
        pairs = [(earlier[each.case.id], each) for each in attempts if each.case.id in earlier]
        changes = {new.case.id: (old.status, new.status) for old, new in pairs}
        return {
            "exam": exam.id,
            "split": split,
            "cases": [each.case.id for each in attempts],
            "score": summary.score,
            "pass_rate": summary.pass_rate,
            "judges": {label: each.score for label, each in scored.items() if not each.audit},
            "audit": {label: each.score for label, each in scored.items() if each.audit},
            "counts": {
                f"{label}/{name}": total
                for label, each in scored.items()
                for name, total in each.counts.items()
                if "/" not in name
            },
            "fixed": [case for case, change in changes.items() if change == ("failed", "passed")],
            "broken": [case for case, change in changes.items() if change == ("passed", "failed")],
            "audit_broken": {
                label: [new.case.id for old, new in pairs if _fails_anew(label, old, new)]
                for label, each in scored.items()
                if each.audit and pairs
            },
        }

    def _find_parents_attempts(self, record: Candidate, split: str) -> dict[str, Attempt]:
        if record.parent is None:
            return {}
        entry = self._exams.get((digest(self._candidates[record.parent].instructions), split))
        if entry is None:
            return {}
        # A resumed run's folder also holds attempts that its replay has yet to reach.
        attempts = self._attempts(entry.exam, split, entry.asked)
        return {each.case.id: each for each in attempts}

    def _record(self, record: Candidate) -> None:
        self._candidates[record.number] = record
        self._undecided.discard(record.number)
        if record.parent is not None:
            parent, kept = self._candidates[record.parent], record.fate == "kept"
            self._choice.note(parent.instructions, record.instructions, kept=kept)
            if self._coach and not kept:
                self._coach.remember(parent, record)
        if self._run.history.read(Candidate, str(record.number)) != record:
            self._run.note(record, str(record.number))
        display.show_result(record, simulated=self._run.folder.manifest.simulated)


def _fails_anew(audit: str, old: Attempt, new: Attempt) -> bool:
    return [e.audit[audit].status for e in (old, new) if audit in e.audit] == ["passed", "failed"]


def _halt_on_error(attempts: Iterable[Attempt]) -> None:
    """To go on without the attempt would be to judge candidates on different cases."""
    if erred := next((each for each in attempts if each.status == "error"), None):
        why = next(v.reasons[0] for v in erred.verdicts.values() if v.status == "error")
        raise Halt(f"The loop is unfinished, as {erred.case.id} ended in an error: {why}")


def _find_permanent_error(attempt: Attempt) -> str | None:
    """The audit's errors play no part, since a loop never hears from it."""
    errors = [each for each in attempt.verdicts.values() if each.status == "error"]
    return errors[0].reasons[0] if errors and list_kinds(errors) <= PERMANENT else None
