"""How often the gate ships, beside "ship if the score went up on 8 cases".

    python benchmarks/gate_power.py [--trials 2000] [--cases 60] [--seed 0]

No model is involved. Each trial draws a pass or a failure for every case under both instructions,
and hands them to the gate's own rule.
"""

import argparse
import random
from collections import Counter
from collections.abc import Sequence
from functools import cache

from evalkit import Attempt, Case, Transcript, Verdict
from evalkit._util import terminal
from evalkit.core.stats import wilson
from evalkit.runner.gate.rule import decide

SMALL_EXAM = 8

# The true pass rates of baseline and candidate, and the share of cases on which the two have the
# same luck. On the others they pass or fail independently.
SCENARIOS = [
    (0.5, 0.5, 0.0),
    (0.5, 0.8, 0.0),
    (0.5, 0.5, 0.5),
    (0.5, 0.8, 0.5),
    (0.8, 0.8, 0.0),
    (0.5, 0.6, 0.0),
    (0.5, 0.4, 0.0),
]


def simulate(
    before: float, after: float, shared: float, *, trials: int, cases: int, seed: int
) -> Counter[str]:
    """Counts the gate's decisions, and under `naive` the trials that the small exam ships."""
    chance = random.Random(f"{seed} {before} {after} {shared}")
    tally: Counter[str] = Counter()
    for _ in range(trials):
        baseline, candidate = [], []
        for _ in range(cases):
            luck = chance.random()
            baseline.append(luck < before)
            candidate.append((luck if chance.random() < shared else chance.random()) < after)
        tally[decide(_attempts(baseline), _attempts(candidate), {}).decision] += 1
        tally["naive"] += sum(candidate[:SMALL_EXAM]) > sum(baseline[:SMALL_EXAM])
    return tally


def _attempts(passes: Sequence[bool]) -> list[Attempt]:
    return [_attempt(number, passed) for number, passed in enumerate(passes)]


@cache
def _attempt(number: int, passed: bool) -> Attempt:
    verdict = Verdict(status="passed" if passed else "failed", score=float(passed))
    case = Case(id=f"c{number}", turns=[])
    return Attempt(case=case, transcript=Transcript(), verdicts={"judge": verdict})


def _share(count: int, trials: int) -> str:
    low, high = wilson(count, trials) or (0, 1)
    return f"{count / trials:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description="Simulates the gate's decisions.")
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--cases", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rows = []
    for before, after, shared in SCENARIOS:
        tally = simulate(before, after, shared, **vars(options))
        shares = (_share(tally[key], options.trials) for key in ("ship", "reject", "naive"))
        rows.append([f"{before:.0%} to {after:.0%}", f"{shared:.0%}", *shares])
    terminal.say(f"{options.trials:,} trials of {options.cases} cases, with 95% intervals")
    headers = ["true pass rate", "shared luck", "gate ships", "gate rejects"]
    terminal.table([*headers, f"up on {SMALL_EXAM} cases"], rows)


if __name__ == "__main__":
    main()
