"""Gathers and checks what a loop works with. The test split is never read here."""

from collections.abc import Sequence

from evalkit._util.errors import BadInput, suggest
from evalkit.core.case import Case
from evalkit.evalsets import splits
from evalkit.parts.loop import Loop, Proposal, Syllabus
from evalkit.runner.context import RunContext
from evalkit.store.records import Instructions


def gather(context: RunContext, options: Loop.Options, start: Instructions, seed: int) -> Syllabus:
    train, val = (splits.cases_of(context.world, split) for split in ("train", "val"))
    if options.cases is not None:
        train = _named(options.cases, [*train, *val])
    context.check_cases(train, "the train cases" if options.cases is None else "loop.cases")
    context.check_cases(val, "the val cases")
    return Syllabus(
        train=tuple(case for case in train if not context.judge_set.skips(case)),
        val=tuple(case for case in val if not context.judge_set.skips(case)),
        start=Proposal(0, start),
        seed=seed,
    )


def _named(ids: Sequence[str], cases: Sequence[Case]) -> list[Case]:
    if not ids:
        raise BadInput("loop.cases is an empty list. Name a case, or leave it out to use train.")
    by_id: dict[str, Case] = {}
    for case in cases:
        by_id.setdefault(case.id, case)  # an id that both splits use means the one in train
    for name in ids:
        if name not in by_id:
            raise BadInput(
                f"loop.cases: {name!r} is in neither train nor val, and test is sealed. "
                f"{suggest(name, by_id)}"
            )
    return [by_id[name] for name in dict.fromkeys(ids)]
