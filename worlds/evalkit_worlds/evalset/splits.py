"""Deals cases into splits, and refuses splits on which a loop or a gate would mislead."""

from collections.abc import Mapping, Sequence

from evalkit import BadInput, Case, Split
from evalkit.plugin import digest

SHARES: Mapping[Split, int] = {"train": 4, "val": 3, "test": 3}

# Winning every one of five cases is the least that a one-sided test at 5% can call better.
FEWEST: Mapping[Split, int] = {"train": 3, "val": 3, "test": 5}

_UNSEALED = ("train", "val")


def deal(
    cases: Sequence[Case], splits: Sequence[Split], earlier: Mapping[str, Split]
) -> dict[Split, list[Case]]:
    """By a hash of each id, so that new cases move no old one into or out of `test`.

    A question stays in the split that `earlier` runs had it in, since an edit may change its id.
    A tag such as `split:train` comes first, but cannot seal what an earlier run has trained on.
    """
    slots = [split for split in splits for _ in range(SHARES[split])]
    dealt: dict[Split, list[Case]] = {split: [] for split in splits}
    # Cases that ask the same thing follow the first of them, or one would give the other away.
    leaders: dict[str, str] = {}
    tagged = {case.question: split for case in cases if (split := case.tagged_split)}
    for case in cases:
        leader = leaders.setdefault(question := case.question, case.original_id)
        before = earlier.get(question)
        if question in tagged and (tagged[question] != "test" or before not in _UNSEALED):
            before = tagged[question]
        allowed = [split for split in slots if split != "test"] if before in _UNSEALED else slots
        if before in dealt:
            dealt[before].append(case)
        elif allowed:
            dealt[allowed[int(digest(leader), 16) % len(allowed)]].append(case)
    return dealt


def check_sizes(splits: Mapping[Split, Sequence[Case]]) -> None:
    if any(len(cases) < FEWEST[split] for split, cases in splits.items()):
        sizes = ", ".join(f"{s} has {len(c)} and needs {FEWEST[s]}" for s, c in splits.items())
        raise BadInput(
            f"Too few cases for the splits to mean anything: {sizes}. "
            "Add cases, or choose them with world.train, world.val and world.test. "
            "A case that an earlier run had in train or val is never dealt to test."
        )
