"""Finds the split that earlier runs gave each case, though it has been edited since.

A table with no ids is dealt by its prompts, so an edit would otherwise deal a row anew.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import OSA

from evalkit.core.case import Case, Split
from evalkit.store.split_record import SplitRecord, mask_words, read_records

LEAST_EDITS = 3
EDITED_SHARE = 0.25
"""A case may be known again after this share of its letters has changed, or `LEAST_EDITS`."""


def recall_splits(runs_dir: Path, cases: Sequence[Case]) -> dict[str, Split]:
    """By `Case.question`. A use in `train` or `val` outweighs any place in `test`."""
    words = {case.question: mask_words(case) for case in cases}
    used: dict[str, Split] = {}
    others: dict[str, Split] = {}
    for record in read_records(runs_dir):
        found = _find_used(record, words)
        used |= found
        others |= _place_others(record, words, found)
    return others | used


def _find_used(record: SplitRecord, words: Mapping[str, str]) -> dict[str, Split]:
    """A case that is gone is taken to be the nearest of those that have appeared since."""
    known = {each.question for each in record.cases}
    appeared = {question: said for question, said in words.items() if question not in known}
    found = {}
    for member in record.used:
        if member.question in words:
            found[member.question] = member.split
        else:
            found |= dict.fromkeys(_find_nearest(member.words or "", appeared), member.split)
    return found


def _find_nearest(said: str, others: Mapping[str, str]) -> list[str]:
    most = max(LEAST_EDITS, int(EDITED_SHARE * len(said)))
    near = process.extract(said, others, scorer=OSA.distance, score_cutoff=most, limit=None)
    return [question for _, edits, question in near if edits == near[0][1]]


def _place_others(
    record: SplitRecord, words: Mapping[str, str], used: Mapping[str, Split]
) -> dict[str, Split]:
    """Unused cases have no words on record, so new cases fill the places of any that are gone."""
    if 2 * len(used) <= len(record.used):  # the record is of other cases
        return {}
    known = {each.question for each in record.cases}
    appeared = (question for question in words if question not in known and question not in used)
    unused = [each for each in record.cases if each.words is None]
    vacant = (each.split for each in unused if each.question not in words)
    # If its test cases came from another file, these must now give some of their own.
    has_test = any(each.split == "test" and each.question in words for each in unused)
    staying = {each.question: each.split for each in unused if has_test}
    return staying | dict(zip(appeared, vacant, strict=False))
