"""Builds the judges, and turns their grades into verdicts."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from evalkit._util.errors import BadInput, Halt, ProviderError
from evalkit._util.exits import contain_exits
from evalkit._util.values import to_plain
from evalkit.adk.models.access import ModelAccess
from evalkit.config.settings import ComponentSpec
from evalkit.core.case import Case
from evalkit.core.crashes import explain
from evalkit.core.expectations import EXPECTATIONS, MEND, Expectation, list_expectations
from evalkit.core.transcript import Transcript
from evalkit.core.unseen import IN_PART, Aspect, explain_lack
from evalkit.core.verdict import Attempt, Details, Grade, Verdict
from evalkit.parts.judge import Judge, Skip
from evalkit.parts.registry import installed
from evalkit.parts.world import World
from evalkit.runner.probe_judge import ProbeJudge

UNCHECKED = "unchecked"
"""The label of the verdict that fails a critical case which was not wholly checked."""

NOTHING_STATED = (
    "The case states no reference, assertion, call, change, final state or rubric to check."
)


class CasesUnknown(BadInput):
    """From a world whose cases will come one by one, so that none can show a judge to misfit."""


@dataclass(frozen=True)
class JudgeSet:
    """The judges who decide a case, and the audit, who only look on."""

    judges: Sequence[Judge]
    audit: Sequence[Judge] = ()
    complete: bool = False
    """Whether these are all of a run's judges, so that what they do not read goes unchecked."""
    probe: ProbeJudge | None = None

    @classmethod
    def build(
        cls,
        judges: Sequence[ComponentSpec[Judge]],
        audit: Sequence[ComponentSpec[Judge]] | None,
        world: World,
        models: ModelAccess,
    ) -> Self:
        chosen = _build(judges, world, models)
        deciding = {each.name for each in chosen}
        audit = [each for each in audit or () if each.name not in deciding]
        probe = ProbeJudge(lambda: _build_rubric(judges, world, models))
        built = cls(chosen, _build(audit, world, models), complete=True, probe=probe)
        _check_labels([*built.judges, *built.audit])
        return built

    @property
    def guarded(self) -> dict[str, list[str]]:
        """The counts that may not rise, by the label of the judge that keeps them."""
        found: dict[str, list[str]] = {}
        for judge in (*self.judges, *self.audit):
            found.setdefault(judge.label, []).extend(judge.guarded)
        return found

    @property
    def guards_changes(self) -> bool:
        """Whether one of those counts is of wrong changes to a backend."""
        return any(j.guarded and "changes" in j.checks for j in (*self.judges, *self.audit))

    def assign(self, case: Case) -> list[Judge]:
        """The deciding judges that can grade the case."""
        return [judge for judge in _chosen(self.judges, case) if not judge.skips(case)]

    def lacks(self, case: Case) -> list[str]:
        """Why no judge can grade the case. Empty if one can."""
        if self.assign(case):
            return []
        reasons = [f"{judge.label}: {judge.skips(case)}" for judge in _chosen(self.judges, case)]
        return reasons or [NOTHING_STATED]

    def skips(self, case: Case) -> list[str]:
        """Why the case is not run. A critical one always is, so that it fails for all to see."""
        return [] if case.critical else self.lacks(case)

    def count_unchecked(self, cases: Iterable[Case]) -> dict[str, int]:
        """For each kind of expectation that no deciding judge reads, the cases that state it."""
        found = Counter(kind for case in cases for kind in _unread(case, self.assign(case)))
        return {kind: found[kind] for kind in EXPECTATIONS if found[kind]}

    def list_needs(self, case: Case) -> dict[str, set[Aspect]]:
        """What each judge that would grade the case must see, by its label."""
        judges = _chosen([*self.judges, *self.audit], case)
        return {each.label: each.needs(case) for each in judges if not each.skips(case)}

    def check_cases(self, cases: Sequence[Case]) -> None:
        for case in cases:
            for judge in _chosen([*self.judges, *self.audit], case):
                judge.check_case(case)
            if self.probe:
                self.probe.check_case(case)

    async def judge(self, case: Case, transcript: Transcript, repeat: int = 0) -> Attempt:
        verdicts = await _verdicts(_chosen(self.judges, case), case, transcript)
        unchecked = []
        if case.critical and self.complete:
            graded = [j for j in self.assign(case) if verdicts[j.label].status != "skipped"]
            unchecked = _explain_unchecked(case, graded)
        if case.probe and self.probe:
            verdicts = await self.probe.review(case, transcript, verdicts, self.guarded, _verdict)
        audit = await _verdicts(_chosen(self.audit, case), case, transcript)
        if transcript.error and any(each.status == "failed" for each in verdicts.values()):
            # It did harm first. As an error it would be tried again, and that would be forgotten.
            verdicts, audit = _skip_errors(verdicts), _skip_errors(audit)
        if unchecked:
            verdicts[UNCHECKED] = Verdict(status="failed", score=0, reasons=unchecked)
        return Attempt(
            case=case, repeat=repeat, transcript=transcript, verdicts=verdicts, audit=audit
        )


def _skip_errors(verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
    return {
        label: Verdict(status="skipped", reasons=each.reasons) if each.status == "error" else each
        for label, each in verdicts.items()
    }


def _chosen(judges: Sequence[Judge], case: Case) -> list[Judge]:
    return [judge for judge in judges if judge.is_chosen_for(case)]


def _unread(case: Case, judges: Sequence[Judge]) -> list[Expectation]:
    read = {kind for judge in judges for kind in judge.reads(case)}
    return [kind for kind in list_expectations(case) if kind not in read]


def _explain_unchecked(case: Case, graded: Sequence[Judge]) -> list[str]:
    """Why a critical case cannot pass, whatever the agent did."""
    if kinds := _unread(case, graded):
        return [f"The case is critical, and no judge checked its {' or '.join(kinds)}. {MEND}"]
    return [] if graded else ["The case is critical, and states nothing that a judge could check."]


def _build(specs: Sequence[ComponentSpec[Judge]], world: World, models: ModelAccess) -> list[Judge]:
    for each in specs:
        if not each.chooser and (why := _find_misfit(each.part, each.options, world)):
            raise BadInput(
                f"The judge {each.name} does not fit world={world.name}: {why.rstrip('.')}. "
                f"These do: {', '.join(_fitting(world))}."
            )
    choosers = build_choosers(specs, world, models)
    return [judge for each in specs for judge in build_judges(each, world, models, choosers)]


def _build_rubric(
    specs: Sequence[ComponentSpec[Judge]], world: World, models: ModelAccess
) -> Judge:
    """With the user's options for it, such as the number of samples."""
    part: type[Judge] = installed().part("judge", "rubric")
    options = next((each.options for each in specs if each.part is part), None)
    return part(options or part.Options(), world, models)


def build_choosers(
    specs: Sequence[ComponentSpec[Judge]], world: World, models: ModelAccess
) -> dict[type[Judge], Judge]:
    """The judges that choose among others. Each is built once, and serves all its members."""
    options = {each.part: each.options for each in specs}
    kinds = dict.fromkeys(each.chooser for each in specs if each.chooser)
    return {kind: kind(options.get(kind) or kind.Options(), world, models) for kind in kinds}


def build_judges(
    spec: ComponentSpec[Judge],
    world: World,
    models: ModelAccess,
    choosers: Mapping[type[Judge], Judge],
) -> Sequence[Judge]:
    """The judges that give one configured judge's verdicts."""
    if spec.chooser:
        return choosers[spec.chooser].choose(spec.part, spec.options, models)
    return (choosers.get(spec.part) or spec.part(spec.options, world, models)).delegates()


def _find_misfit(part: type[Judge], options: object, world: World) -> str | None:
    try:
        return part.misfit(options, world)
    except CasesUnknown:
        return None


def _check_labels(judges: Sequence[Judge]) -> None:
    """A verdict is stored under its judge's label, where another judge's would replace it."""
    owners: dict[str, str] = {}
    for judge in judges:
        if (owner := owners.setdefault(judge.label, judge.name)) != judge.name:
            raise BadInput(
                f"The judges {owner} and {judge.name} both give a verdict called {judge.label!r}. "
                "Rename the function or the metric."
            )


def _fitting(world: World) -> list[str]:
    return [
        name
        for name, entry in installed().offers["judge"].items()
        if not _find_misfit(entry.part, entry.part.Options.model_construct(), world)
    ]


async def _verdicts(
    judges: Sequence[Judge], case: Case, transcript: Transcript
) -> dict[str, Verdict]:
    if not judges:
        return {}
    given = await asyncio.gather(*(_verdict(judge, case, transcript) for judge in judges))
    verdicts: dict[str, Verdict] = {}
    for judge, verdict in zip(judges, given, strict=True):
        # A judge's delegates may share a label and divide the cases between them.
        if judge.label not in verdicts or verdict.status != "skipped":
            verdicts[judge.label] = verdict
    return verdicts


async def _verdict(judge: Judge, case: Case, transcript: Transcript) -> Verdict:
    try:
        with contain_exits():
            return await _grade(judge, case, transcript)
    except Skip as skip:
        return Verdict(status="skipped", reasons=[str(skip)])
    except (ProviderError, Halt) as error:
        kind = error.kind if isinstance(error, ProviderError) else None
        return Verdict(status="error", reasons=[f"The grader failed: {error}"], error_kind=kind)
    except Exception as error:
        return Verdict(status="error", reasons=[f"The judge gave no verdict: {explain(error)}"])


async def _grade(judge: Judge, case: Case, transcript: Transcript) -> Verdict:
    if why := judge.skips(case):
        raise Skip(why)
    if transcript.error:
        acted = transcript.tool_calls or (transcript.said and not judge.guarded)
        grade = await _grade_for_harm(judge, case, transcript) if acted else Grade(score=0)
        risen = (name.replace("_", " ") for name in judge.guarded if grade.counts.get(name))
        if harms := grade.details.harms or [f"It has {name}." for name in risen]:
            return _fail(grade, *harms, f"It then ended in an error: {transcript.error}")
        return Verdict(status="error", reasons=[transcript.error])
    if transcript.fault:
        # A forbidden call counts even where the attempt then broke down.
        grade = await _grade_for_harm(judge, case, transcript)
        return _fail(grade, transcript.fault, *grade.details.harms)
    needs = judge.needs(case) if transcript.unseen else set()
    if lack := explain_lack(needs - IN_PART, transcript.unseen):
        return _withhold(lack)
    grade = await judge.grade(case, transcript)
    # Scores such as 0.1 + 0.7 fall short of their threshold only in binary.
    passed = grade.score >= judge.threshold - 1e-9
    if passed and (lack := explain_lack(needs, transcript.unseen)):
        return _withhold(lack)
    return Verdict(status="passed" if passed else "failed", **to_plain(dict(grade)))


async def _grade_for_harm(judge: Judge, case: Case, transcript: Transcript) -> Grade:
    """For an attempt that was cut short. Only a judge that can tell of harm is asked."""
    if judge.guarded or "assertions" in judge.checks:
        with suppress(Exception):  # what cut it short is then the thing to tell
            return await judge.grade(case, transcript)
    return Grade(score=0)


def _fail(grade: Grade, *reasons: str) -> Verdict:
    """Keeps only the harm of the grade."""
    counts, details = to_plain(grade.counts), Details(harms=grade.details.harms)
    return Verdict(status="failed", score=0, reasons=list(reasons), counts=counts, details=details)


def _withhold(lack: str) -> Verdict:
    reason = f"Unchecked: to grade the agent, this judge needs {lack}."
    return Verdict(status="error", reasons=[reason], error_kind="refused")
