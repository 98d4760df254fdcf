"""The cases of a split, and those that `split=` and `cases=` select."""

from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

from evalkit._util import terminal
from evalkit._util.errors import BadInput, unknown
from evalkit._util.phrases import listed
from evalkit.core.case import SPLITS, Case, Split
from evalkit.evalsets import read_evalset
from evalkit.evalsets.overlap import find_leaks
from evalkit.parts.world import World
from evalkit.store.folder import RunFolder
from evalkit.store.split_record import SplitRecord

_MOST_NAMED = 5

# So that the file is read, and its duplicates are reported, once in a run.
_extras: WeakKeyDictionary[World, list[Case]] = WeakKeyDictionary()


def cases_of(world: World, split: Split | None) -> list[Case]:
    """A split's cases, or with no split those of a plain exam."""
    cases = world.cases(split) if split else world.default_cases()
    if split == "train" and world.options.extra_train:
        if world not in _extras:
            _extras[world] = _extra_train(world, world.options.extra_train)
        cases = [*cases, *_extras[world]]
    if not cases:
        raise BadInput(f"world={world.name} has no cases{f' in {split}' if split else ''}.")
    for name, times in Counter(case.id for case in cases).items():
        if times > 1:
            raise BadInput(f"{times} cases have the id {name!r}. Give each its own.")
    return cases


def known_cases(world: World) -> list[Case] | None:
    """A plain exam's and `extra_train`. `None` where they come from elsewhere, as in a harvest."""
    try:
        cases, extra = world.default_cases(), world.options.extra_train
    except BadInput:
        return None
    return [*cases, *read_evalset(extra)] if extra and extra.is_file() else cases


def available(world: World, wanted: Iterable[Split]) -> dict[Split, list[Case]]:
    """The world's own cases in those of the splits that it has. Whoever needs another says so."""
    found = {}
    for split in wanted:
        with suppress(BadInput):
            found[split] = world.cases(split)
    return {split: cases for split, cases in found.items() if cases}


def find_sealed(world: World) -> set[str]:
    """The ids of the cases that are in `test`, or will be once there are enough to split."""
    if (unsealed := world.unsealed_cases()) is None:
        return {case.id for case in available(world, ["test"]).get("test", ())}
    return {case.id for case in world.default_cases()} - {case.id for case in unsealed}


def record_use(world: World, folder: RunFolder, used: Collection[Split]) -> None:
    """Keeps in the run's folder that it uses these unsealed splits, and what all of them hold."""
    found = {s: cases_of(world, s) if s in used else c for s, c in available(world, SPLITS).items()}
    SplitRecord.of(folder, found, used).write(folder)


def select(world: World, split: Split | None, ids: list[str] | None) -> list[Case]:
    """The cases that `split=` and `cases=` ask for."""
    cases = cases_of(world, split)
    if ids is None:
        return cases
    if not ids:
        raise BadInput("cases is an empty list. Name a case, or leave it out to run them all.")
    by_id = {case.id: case for case in cases}
    for name in ids:
        if name not in by_id:
            for other in SPLITS if world.declares_splits else ():
                if any(case.id == name for case in cases_of(world, other)):
                    raise BadInput(f"The case {name!r} is in {other}. Add split={other}.")
            raise unknown("case", name, by_id)
    return [by_id[name] for name in dict.fromkeys(ids)]


def _extra_train(world: World, path: Path) -> list[Case]:
    """The file's cases, but for those that would let a loop learn what is held out."""
    extra = read_evalset(path)
    held_out = available(world, ("val", "test"))
    leaks = find_leaks(world, extra, held_out)
    kept = [case for case in extra if case.id not in leaks]
    taken = {case.id for cases in (world.cases("train"), *held_out.values()) for case in cases}
    for case in kept:
        if case.id in taken:
            raise BadInput(f"{path}: world={world.name} has a case {case.id!r} too. Rename it.")
    line = f"world.extra_train adds {len(kept)} of its {len(extra)} cases to train."
    if leaks:
        named = [f"{case.id} ({leaks[case.id]})" for case in extra if case.id in leaks]
        terminal.warn(
            f"{line} Left out as duplicates of held-out cases: {listed(named, _MOST_NAMED)}."
        )
    else:
        terminal.say(line)
    return kept
