"""`calibrate.teach`: the coach rewrites a rubric from half of the labels, and the rest test it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import yaml

from evalkit._util.errors import BadInput
from evalkit.adk.models.attempt_context import AttemptContext
from evalkit.adk.models.client import LlmClient
from evalkit.config.settings import Settings
from evalkit.core.case import Case
from evalkit.core.verdict import Attempt
from evalkit.dry_run.workload import Stage
from evalkit.job.rejudging import StoredAttempts
from evalkit.loop.coach import DRAFTS, RunCoach
from evalkit.loop.guidance import Guidance
from evalkit.parts.judge import Judge
from evalkit.runner.context import RunContext
from evalkit.runner.exam import Run
from evalkit.runner.judging import JudgeSet
from evalkit.stats.copies import find_copies
from evalkit.stats.paired import Difference, Pairs
from evalkit.stats.summary import case_means
from evalkit.store.records import Exam
from evalkit.tasks.calibrate import rubric_brief
from evalkit.tasks.calibrate.agreement import find_exclusion, measure, rate_attempt
from evalkit.tasks.calibrate.earlier import count_tries, find_seen, read_teachings
from evalkit.tasks.calibrate.label_split import LabelSplit
from evalkit.tasks.calibrate.record import Agreement
from evalkit.tasks.calibrate.subjects import subjects
from evalkit.tasks.calibrate.teaching_record import Finding, Rewrite, Teaching
from evalkit.tasks.calibrate.truth import TRUTH

RUBRIC = "rubric"
"""The judge that can be taught."""
RUBRIC_FILE = "rubric.yaml"
NEW_RUBRIC = "new rubric"
"""The name of the exam in which it grades the held-out answers."""

_REWRITE_KEY = "1"  # a note without a key would be a section of the report


class _NotRewritten(Exception):
    """The message says why there is no new rubric."""


class Teacher:
    def __init__(
        self,
        settings: Settings,
        context: RunContext,
        stored: StoredAttempts,
        labelled: Sequence[tuple[Case, bool]],
        brief_chars: int,
    ) -> None:
        self._judge = _find_rubric_judge(context)
        self._spec = next(each for each in settings.judge if each.name == RUBRIC)
        self._stored, self._labelled = stored, labelled
        self._earlier = list(read_teachings(settings.runs_dir, but=settings.resumed))
        seen = find_seen(self._earlier, self._judge.criteria)
        self._split = LabelSplit.deal(labelled, settings.seed, seen)
        self._coach = context.models.for_role("coach")
        self._brief_chars = brief_chars
        self._seed = settings.seed

    @classmethod
    async def prepare(
        cls, settings: Settings, context: RunContext, stored: StoredAttempts, brief_chars: int
    ) -> Self:
        """Checks all that teaching needs. The context's audit is the truth, which asks no model."""
        if stored.exam.split == "test":
            raise BadInput(
                "That run's answers are to the sealed test split, which no coach may see. Teach "
                "from an exam of train or val."
            )
        truth, labelled = JudgeSet(context.judge_set.audit), []
        for each in stored.attempts.values():
            with AttemptContext(repeat=each.repeat):
                judged = await truth.judge(each.case, each.transcript)
            if judged.graded and not each.transcript.fault:
                labelled.append((each.case, judged.verdicts[TRUTH].status == "passed"))
        return cls(settings, context, stored, labelled, brief_chars)

    @property
    def identity(self) -> dict[str, object]:
        return {"rubric": self._judge.criteria}

    def plan(self) -> Stage:
        """For a dry run. Nothing is rewritten or graded again where the judge made no mistake."""
        held_out = set(self._split.held_out)
        cases = [case for case, _ in self._labelled if case.id in held_out]
        rubric = {RUBRIC: rubric_brief.write_lines(self._judge.criteria)}
        return Stage("compared", cases, rubric, (0, len(cases)), (0, DRAFTS), regrades=True)

    async def teach(self, run: Run, exam: Exam) -> Teaching:
        """`exam` holds every answer, graded with the old rubric."""
        attempts = run.history.attempts(exam)
        rewrite = run.history.read(Rewrite, _REWRITE_KEY)
        split = LabelSplit.around(rewrite.taught_on, self._labelled) if rewrite else self._split
        teaching = Teaching(
            simulated=run.history.manifest.simulated,
            taught_on=split.taught_on,
            held_out=split.held_out,
            finding="not_rewritten",
            reason="",
            old_rubric=dict(self._judge.criteria),
        )
        if not rewrite:
            try:
                criteria = await self._rewrite(run, _select(attempts, split.taught_on))
            except _NotRewritten as why:
                return teaching.model_copy(update={"reason": str(why)})
            rewrite = Rewrite(taught_on=split.taught_on, criteria=criteria)
            run.note(rewrite, _REWRITE_KEY)
        teaching.new_rubric, teaching.file = rewrite.criteria, RUBRIC_FILE
        return await self._compare(run, exam, teaching, _select(attempts, split.held_out))

    async def _rewrite(self, run: Run, attempts: Sequence[Attempt]) -> dict[str, str]:
        graded = [each for each in attempts if not find_exclusion(each, RUBRIC)]
        if _count_errors(attempts) > len(graded):
            raise _NotRewritten("Most of the answers to learn from ended in error.")
        if all(map(_agrees, graded)):
            raise _NotRewritten("The judge made no mistake on the answers to learn from.")
        judge = self._judge
        brief = rubric_brief.write(
            judge.criteria, judge.threshold, graded, RUBRIC, self._brief_chars
        )
        coach = RunCoach(run, self._coach, (), self._brief_chars, Guidance())
        task = brief.task
        for _ in range(DRAFTS):
            message = brief.model_dump_json(exclude_defaults=True)
            reply = await LlmClient(coach.model).ask(rubric_brief.SYSTEM, message)
            if not (text := coach.read(reply)):
                fault = coach.take_fault() or "the coach's reply was empty"
                raise _NotRewritten(f"There is no usable rubric: {fault}.")
            try:
                return self._read(text)
            except BadInput as error:
                problem = str(error)
            brief.task = f"{task} Your last reply could not be used. {problem}"
        raise _NotRewritten(f"The coach was asked {DRAFTS} times in vain. {problem}")

    def _read(self, text: str) -> dict[str, str]:
        old, new = dict(self._judge.criteria), self._judge.parse_criteria(text)
        if len(new) > (most := rubric_brief.count_allowed(old)):
            raise BadInput(f"The new rubric has more than {most} criteria.")
        if rubric_brief.write_lines(new) == rubric_brief.write_lines(old):
            raise BadInput("The new rubric is the same as the old one.")
        return new

    async def _compare(
        self, run: Run, exam: Exam, teaching: Teaching, held_out: Sequence[Attempt]
    ) -> Teaching:
        """The new rubric is read from its file, so what is measured is what the user gets."""
        text = yaml.safe_dump(teaching.new_rubric, allow_unicode=True, sort_keys=False, width=100)
        file = run.folder.write(RUBRIC_FILE, text)
        spec = replace(self._spec, options=self._spec.options.model_copy(update={"file": file}))
        world, models = run.context.world, run.context.models
        judges = JudgeSet.build([spec], [], world, models).judges
        taught = run.with_judges(replace(run.context.judge_set, judges=judges))
        answers = StoredAttempts.of(run.folder, exam, filter(_is_labelled, held_out))
        regraded = await answers.judge(taught, answers.announce(taught, NEW_RUBRIC, "compared"))

        pairs = [(answers.attempts[each.case.id, each.repeat], each) for each in regraded]
        whole = [pair for pair in pairs if not _count_errors(pair)]
        teaching.left_out = len(pairs) - len(whole)
        old, new = [pair[0] for pair in whole], [pair[1] for pair in whole]
        if not whole:
            teaching.finding, teaching.reason = "unproven", "No held-out answer could be graded."
            return teaching
        teaching.before, teaching.after = (
            measure(subjects([each], world, models)[0], side, [], self._seed)
            for each, side in ((self._spec, old), (spec, new))
        )
        copies = find_copies(each.case for each in old)
        agreement = Pairs(case_means(old, _agrees), case_means(new, _agrees), copies)
        teaching.agreement = agreement.compare(self._seed)
        teaching.tried_before = count_tries(self._earlier, teaching)
        teaching.finding, teaching.reason = _decide(
            teaching.agreement, teaching.before, teaching.after, self._find_leniency(old, new)
        )
        return teaching

    def _find_leniency(self, old: Sequence[Attempt], new: Sequence[Attempt]) -> str:
        """To catch what another judge caught already makes up for no wrong answer let through."""
        for what, counts in (
            ("wrong answers", lambda _: True),
            ("wrong answers that no other judge fails", self._passes_others),
        ):
            before, after = (
                sum(rate_attempt(each, RUBRIC) == (False, True) for each in filter(counts, side))
                for side in (old, new)
            )
            if after > before:
                return f"It passes more {what}: {after}, where the old rubric passed {before}."
        return ""

    def _passes_others(self, attempt: Attempt) -> bool:
        verdicts = self._stored.attempts[attempt.case.id, attempt.repeat].verdicts
        return all(each.status != "failed" for name, each in verdicts.items() if name != RUBRIC)


def _decide(
    change: Difference, before: Agreement, after: Agreement, leniency: str
) -> tuple[Finding, str]:
    low, high = change.interval
    if high < 0:
        return "worse", "The whole interval is below 0. Keep the old rubric."
    if leniency:
        return "unproven", f"{leniency} Keep the old rubric."
    if low <= 0:
        return "unproven", "The interval includes 0, so any difference may be luck."
    if after.finding != "above_chance" or (after.kappa or 0) <= (before.kappa or 0):
        return "unproven", (
            "Agreement rose, but kappa does not show that the judge tells right from wrong any "
            "better. Giving every answer the commoner verdict would raise agreement too."
        )
    return "better", "The whole interval is above 0, and kappa rose."


def _find_rubric_judge(context: RunContext) -> Judge:
    judge = next((each for each in context.judge_set.judges if each.name == RUBRIC), None)
    if judge is None:
        raise BadInput("calibrate.teach rewrites the rubric of judge=rubric. Add judge=rubric.")
    if not judge.criteria:
        raise BadInput(
            "calibrate.teach rewrites the rubric that all cases share, and these have only their "
            "own. Write a first criterion in a file, and add judge.rubric.file=FILE."
        )
    return judge


def _select(attempts: Sequence[Attempt], cases: Sequence[str]) -> list[Attempt]:
    wanted = set(cases)
    return [each for each in attempts if each.case.id in wanted]


def _is_labelled(attempt: Attempt) -> bool:
    return attempt.audit[TRUTH].status in ("passed", "failed") and not attempt.transcript.fault


def _count_errors(attempts: Sequence[Attempt]) -> int:
    return sum(find_exclusion(each, RUBRIC) == "error" for each in attempts)


def _agrees(attempt: Attempt) -> bool:
    right, passed = rate_attempt(attempt, RUBRIC)
    return right == passed
