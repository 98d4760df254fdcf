"""The project's cases: those that the workbench may show, and those that are sealed."""

from dataclasses import dataclass
from typing import Self

from evalkit._util.redaction import redact, redact_model
from evalkit.core.case import SPLITS, Case, Split
from evalkit.evalsets import splits
from evalkit.parts.world import World


@dataclass(frozen=True)
class SealedCases:
    """How to know a sealed case in a stored run, where it may be masked, renamed or reworded."""

    world: str
    count: int
    ids: frozenset[str]
    questions: frozenset[str]

    @classmethod
    def of(cls, world: World, sealed: list[Case]) -> Self:
        ids = frozenset(redact(case.id) for case in sealed)
        questions = frozenset(redact_model(case).question for case in sealed)
        return cls(world.name, len(sealed), ids, questions)


@dataclass(frozen=True)
class Cases:
    unsealed: dict[str, Case]
    splits: dict[Split, list[Case]]
    """`val` and `train`, where the world has enough cases to be split."""
    sealed: SealedCases

    @classmethod
    def of(cls, world: World) -> Self:
        found = splits.available(world, SPLITS)
        sealed = found.get("test", [])
        open_splits = {split: found[split] for split in SPLITS[1::-1] if split in found}
        unsealed = {case.id: case for cases in open_splits.values() for case in cases}
        if (dealt := world.unsealed_cases()) is not None:  # perhaps too few to split
            unsealed |= {case.id: case for case in dealt}
            sealed = [case for case in world.default_cases() if case.id not in unsealed]
        return cls(unsealed, open_splits, SealedCases.of(world, sealed))
