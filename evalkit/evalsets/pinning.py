"""Finds the split that earlier runs gave each case, though it has been edited since.

A table with no ids is dealt by its prompts, so an edit would otherwise deal a row anew.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import OSA

from evalkit.core.case import Case, Split
from evalkit.store.split_record import SplitRecord, hash_id, mask_words, read_records

LEAST_EDITS = 3
EDITED_SHARE = 0.25
"""A case may be known again after this share of its letters has changed, or `LEAST_EDITS`."""

SMALL_EDIT = 20
"""In letters. Long cases that share a template are within any share of one another."""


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


def find_edited(record: SplitRecord, cases: Sequence[Case]) -> set[str]:
    """The questions of those `cases` that the record's run used before they were edited.

    `cases` are those of every split, so that an edit within `train` marks no look-alike in `test`.
    """
    known, present = {each.question for each in record.cases}, {case.question for case in cases}
    new = [case for case in cases if case.question not in known]
    appeared = {case.question: mask_words(case) for case in new}
    by_id = {hash_id(case): case.question for case in new}
    found = set()
    for member in record.used:
        if member.question in present:
            continue
        said, namesake = member.words or "", by_id.get(member.id or "")
        if namesake and _resembles(said, appeared[namesake]):
            found.add(namesake)
        else:
            found.update(_find_nearest(said, appeared, min(SMALL_EDIT, _allow_edits(said))))
    return found


def _resembles(old: str, new: str) -> bool:
    """An id alone says too little, since other sets of cases are numbered from 1 as well."""
    return old in new or new in old or OSA.normalized_distance(old, new) <= 0.5


def _allow_edits(said: str) -> int:
    return max(LEAST_EDITS, int(EDITED_SHARE * len(said)))


def _find_used(record: SplitRecord, words: Mapping[str, str]) -> dict[str, Split]:
    """A case that is gone is taken to be the nearest of those that have appeared since."""
    known = {each.question for each in record.cases}
    appeared = {question: said for question, said in words.items() if question not in known}
    found = {}
    for member in record.used:
        if member.question in words:
            found[member.question] = member.split
        else:
            said = member.words or ""
            found |= dict.fromkeys(_find_nearest(said, appeared, _allow_edits(said)), member.split)
    return found


def _find_nearest(said: str, others: Mapping[str, str], most: int) -> list[str]:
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
