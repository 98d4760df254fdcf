"""From the search's winner to the text that goes to the gate."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from evalkit._util.pii.replace import masked
from evalkit.core.verdict import Attempt
from evalkit.loop import provenance, validation
from evalkit.loop.ablation import Ablation, Examiner, Kept
from evalkit.loop.edits import Edit
from evalkit.loop.guidance import Guidance
from evalkit.loop.pruning import Pruner
from evalkit.loop.record import KeptEdit, Pruning, UndoneEdit, WhyUndone
from evalkit.parts.loop import Syllabus
from evalkit.store.records import Instructions

TRIALS_SET_ASIDE = 4
"""The winner meets new cases only with what is left after so many trials of its gain."""


@dataclass(frozen=True)
class Pruned:
    instructions: Instructions
    edits: list[KeptEdit]
    pruning: Pruning | None = None


async def prune_winner(
    examiner: Examiner,
    syllabus: Syllabus,
    winner: Instructions,
    guidance: Guidance,
    budget: int,
    reaches: Callable[[str, Attempt], bool],
) -> Pruned:
    """`reaches` tells whether an attempt sent the text of that name to a model."""
    start, cases = dict(syllabus.start.instructions), [*syllabus.train, *syllabus.val]
    trials = Ablation(examiner, start, winner, budget)
    trials.equate(frozenset(trials.edits))
    await _widen(trials, syllabus)
    attempts = list(examiner.recall(winner).values())
    seen = {name for name in winner if any(reaches(name, each) for each in attempts)}
    edits = [each for each in trials.edits if each.name in seen]
    trials.equate(whole := frozenset(edits))
    trials.index()

    why: dict[Edit, WhyUndone] = {each: "unseen" for each in trials.edits if each not in whole}
    why |= _find_barred(edits, examiner, syllabus, guidance)
    edits = [each for each in edits if each not in why]
    advised = frozenset(provenance.find_advised(edits, guidance.advice, start, winner))

    def is_valid(kept: Kept) -> bool:
        return not validation.find_fault(start, trials.write(kept), guidance.keep)

    pruner = Pruner(trials, whole, advised, is_valid)
    rivals = frozenset(provenance.find_rivals(edits, start, cases))
    kept = await pruner.prune(frozenset(edits), rivals)
    if not is_valid(kept):  # as when a placeholder had moved to a sentence that may not ship
        why |= dict.fromkeys(kept, "invalid")
        kept = frozenset()

    survivors, undone = [], []
    for edit in trials.edits:
        if edit not in kept:
            reason = why.get(edit, "untried" if edit in pruner.untried else "idle")
            new = masked(edit.new) if reason == "personal" else edit.new
            undone.append(UndoneEdit(text=edit.name, old=edit.old, new=new, why=reason))
            continue
        needing = pruner.needed_by.get(edit)
        survivors.append(
            KeptEdit(
                text=edit.name,
                old=edit.old,
                new=edit.new,
                needed_by=needing and list(dict.fromkeys(case for _, case in needing)),
                advised=edit in advised,
                quotes=provenance.find_quoted(edit, cases),
            )
        )
    before, after = trials.marks(whole), trials.marks(kept)
    tried = before.keys() & after.keys()
    pruning = Pruning(
        budget=budget,
        metric_calls=budget - trials.left,
        undone=undone,
        cases=len(before),
        tried=len(tried),
        passed_before=sum(before[key] >= 1 for key in tried),
        passed=sum(after[key] >= 1 for key in tried),
    )
    return Pruned(trials.write(kept), survivors, pruning)


async def _widen(trials: Ablation, syllabus: Syllabus) -> None:
    """Runs the winner on cases that the search never gave it, since they may need an edit too."""
    whole, start = frozenset(trials.edits), frozenset[Edit]()
    before = trials.marks(start)
    gained = sum(mark > before.get(key, 0) for key, mark in trials.marks(whole).items())
    keys = [("val", case.id) for case in syllabus.val if case not in syllabus.train]
    keys += [("train", case.id) for case in syllabus.train]
    # Each costs two attempts, and may then join every trial.
    fresh = trials.list_due(whole, keys)[: max(0, trials.left - TRIALS_SET_ASIDE * gained) // 4]
    marks = await trials.run(whole, fresh)
    await trials.run(start, [key for key in fresh if marks.get(key)])


def _find_barred(
    edits: Sequence[Edit], examiner: Examiner, syllabus: Syllabus, guidance: Guidance
) -> dict[Edit, WhyUndone]:
    """What never ships, whatever it gains."""
    start = dict(syllabus.start.instructions)
    # The coach may have read a result that only an earlier candidate was given.
    calls = [call for each in examiner.recall_all() for call in each.transcript.tool_calls]
    data = [each.model_dump(mode="json") for each in (*syllabus.train, *syllabus.val)]
    data += [each.model_dump(mode="json", include={"name", "args", "result"}) for each in calls]
    own = "\n".join([*start.values(), guidance.advice, json.dumps(guidance.tools)])
    known = own + json.dumps(data)
    barred: dict[Edit, WhyUndone] = {
        e: "example" for e in edits if provenance.copies_example(e, known)
    }
    return barred | dict.fromkeys(provenance.find_personal(edits, data, own), "personal")
