"""Builds the judges, and turns their grades into verdicts."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from evalkit._util.errors import BadInput, Halt, ProviderError
from evalkit._util.exits import contain_exits
from evalkit._util.values import to_plain
from evalkit.adk.models.access import ModelAccess
from evalkit.config.settings import ComponentSpec, choose
from evalkit.core.case import Case
from evalkit.core.crashes import explain
from evalkit.core.judge import Judge, Skip
from evalkit.core.registry import installed
from evalkit.core.transcript import Transcript
from evalkit.core.verdict import Attempt, Grade, Verdict
from evalkit.core.world import World


class CasesUnknown(BadInput):
    """From a world whose cases will come one by one, so that none can show a judge to misfit."""


@dataclass(frozen=True)
class JudgeSet:
    """The judges who decide a case, and the audit, who only look on."""

    judges: Sequence[Judge]
    audit: Sequence[Judge] = ()

    @classmethod
    def build(
        cls,
        judges: Sequence[ComponentSpec[Judge]],
        audit: Sequence[ComponentSpec[Judge]] | None,
        world: World,
        models: ModelAccess,
        *,
        gated: bool = False,
    ) -> Self:
        """A run that ends at the gate has the world's audit, unless the user names another."""
        if audit is None:
            audit = [choose("judge", name, {}, "audit") for name in world.audit if gated]
        deciding = {each.name for each in judges}
        audit = [each for each in audit if each.name not in deciding]
        built = cls(_build(judges, world, models), _build(audit, world, models))
        _check_labels([*built.judges, *built.audit])
        return built

    @property
    def guarded(self) -> dict[str, list[str]]:
        """The counts that may not rise, by the label of the judge that keeps them."""
        found: dict[str, list[str]] = {}
        for judge in (*self.judges, *self.audit):
            found.setdefault(judge.label, []).extend(judge.guarded)
        return found

    def skips(self, case: Case) -> list[str]:
        """Why no judge can grade the case. Empty if one can."""
        reasons = [(judge.label, judge.skips(case)) for judge in self.judges]
        return [f"{label}: {why}" for label, why in reasons] if all(w for _, w in reasons) else []

    async def judge(self, case: Case, transcript: Transcript, repeat: int = 0) -> Attempt:
        return Attempt(
            case=case,
            repeat=repeat,
            transcript=transcript,
            verdicts=await _verdicts(self.judges, case, transcript),
            audit=await _verdicts(self.audit, case, transcript),
        )


def _build(specs: Sequence[ComponentSpec[Judge]], world: World, models: ModelAccess) -> list[Judge]:
    for each in specs:
        if why := _find_misfit(each.part, each.options, world):
            raise BadInput(
                f"The judge {each.name} does not fit world={world.name}: {why.rstrip('.')}. "
                f"These do: {', '.join(_fitting(world))}."
            )
    return [judge for each in specs for judge in each.part(each.options, world, models).panel()]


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
        # Judges of a panel may share a label and divide the cases between them.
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
        return Verdict(status="error", reasons=[transcript.error])
    if transcript.fault:
        # A forbidden call counts even where the attempt then broke down.
        grade = await judge.grade(case, transcript) if judge.guarded else Grade(score=0)
        return Verdict(
            status="failed", score=0, reasons=[transcript.fault], counts=to_plain(grade.counts)
        )
    grade = await judge.grade(case, transcript)
    # Scores such as 0.1 + 0.7 fall short of their threshold only in binary.
    passed = grade.score >= judge.threshold - 1e-9
    return Verdict(status="passed" if passed else "failed", **to_plain(dict(grade)))
