"""How often the gate ships and rejects, where the truth is known.

    python benchmarks/gate_power.py [--trials 2000] [--seed 0] [--only WORD]

No model is involved. Each trial follows the gate's own schedule, draws a result for every attempt
that it asks for, and takes its decision. The output is the table of docs/statistics.md.
"""

import argparse
import random
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache

from evalkit import Attempt, Case, Transcript, Turn, Verdict
from evalkit.gate.order import Step
from evalkit.gate.policy import Policy
from evalkit.gate.schedule import Schedule

Rates = tuple[float, float]
"""The baseline's and the candidate's."""

SMALL_EXAM = 8
COUNT = "harm"


@dataclass(frozen=True)
class Scenario:
    name: str
    passes: Rates = (0.5, 0.5)
    """Of each judge."""
    cases: int = 60
    shared: float = 0
    """The share of cases on which both sides have the same luck. The rest are independent."""
    copies: int = 1
    """Of each case. They all have the same luck."""
    repeats: int = 1
    outage: float = 0
    """The share of all the attempts, from the first on, that fail whatever the side."""
    judges: int = 1
    scored: bool = False
    """Whether a judge gives a score from 0 to 1, and not only a pass or a failure."""
    count: Rates | None = None
    """The chance of one more of a guarded count in an attempt."""
    policy: Policy = Policy()  # noqa: RUF009


MARGIN, SEQUENTIAL = Policy(margin=0.1), Policy(sequential=True)

SCENARIOS = [
    Scenario("equal"),
    Scenario("equal, an outage for the first fifth", outage=0.2),
    Scenario("equal, 3 copies of each of 20 cases", cases=20, copies=3),
    Scenario("equal, 3 repeats", repeats=3, shared=0.5),
    Scenario("equal, sequential", cases=200, policy=SEQUENTIAL),
    Scenario("equal, six judges", (0.8, 0.8), judges=6),
    Scenario("equal, three judges with scores", (0.7, 0.7), judges=3, scored=True),
    Scenario("worse by the margin", (0.8, 0.7), policy=MARGIN),
    Scenario(
        "worse by the margin, sequential",
        (0.8, 0.7),
        cases=100,
        policy=Policy(margin=0.1, sequential=True),
    ),
    Scenario("equal, with the margin", (0.9, 0.9), shared=0.5, policy=MARGIN),
    Scenario("better", (0.5, 0.8)),
    Scenario("a little better", (0.5, 0.6)),
    Scenario("better, sequential, half the luck shared", (0.5, 0.7), 200, 0.5, policy=SEQUENTIAL),
    Scenario("better, sequential, the noisiest kind", (0.5, 0.7), cases=200, policy=SEQUENTIAL),
    Scenario("better, a noisy guarded count", (0.5, 0.8), count=(0.05, 0.05)),
    Scenario(
        "the same with a tolerance of 0.2",
        (0.5, 0.8),
        count=(0.05, 0.05),
        policy=Policy(tolerance=0.2),
    ),
    Scenario(
        "better, the count rises by that tolerance",
        (0.5, 0.8),
        count=(0.05, 0.25),
        policy=Policy(tolerance=0.2),
    ),
]


class Trial:
    """Draws the attempts of one run of the gate."""

    def __init__(self, scenario: Scenario, chance: random.Random) -> None:
        self._scenario, self._chance = scenario, chance
        self._luck: dict[tuple[int, int, str], list[float]] = {}
        self._shared: dict[int, list[float] | None] = {}
        self.planned = 2 * scenario.cases * scenario.copies * scenario.repeats
        self.made = 0

    def attempt(self, step: Step) -> Attempt:
        scenario, side = self._scenario, step.side == "candidate"
        down, self.made = self.made < scenario.outage * self.planned, self.made + 1
        rate = 0 if down else scenario.passes[side]
        count = scenario.count and self._chance.random() < scenario.count[side]
        verdicts = {
            f"judge{n}": _verdict(
                luck < rate, round(1 - luck, 2) if scenario.scored else None, count
            )
            for n, luck in enumerate(self._draw_luck(step))
        }
        return Attempt(
            case=step.case, repeat=step.repeat, transcript=_SILENCE, verdicts=verdicts, audit={}
        )

    def _draw_luck(self, step: Step) -> list[float]:
        number = step.case.facts["number"]
        if number not in self._shared:
            shared = self._chance.random() < self._scenario.shared
            self._shared[number] = self._draw() if shared else None
        if (key := (number, step.repeat, step.side)) not in self._luck:
            self._luck[key] = self._shared[number] or self._draw()
        return self._luck[key]

    def _draw(self) -> list[float]:
        return [self._chance.random() for _ in range(self._scenario.judges)]


def simulate(scenario: Scenario, trials: int, seed: int) -> Counter[str]:
    """Sums over the trials: each decision, `naive`, and the share of `attempts`."""
    chance = random.Random(f"{seed} {scenario.name}")
    cases = [
        Case(id=f"{n}-{copy}", turns=[Turn(user=f"Order {n}{'!' * copy}")], facts={"number": n})
        for n in range(scenario.cases)
        for copy in range(scenario.copies)
    ]
    guarded = {"judge0": [COUNT]} if scenario.count else {}
    tally: Counter[str] = Counter()
    for number in range(trials):
        trial = Trial(scenario, chance)
        schedule = Schedule(cases, scenario.repeats, guarded, number, scenario.policy)
        before, after = [], []
        while steps := schedule.next_steps():
            made = defaultdict(list)
            for step in steps:
                made[step.side].append(trial.attempt(step))
            schedule.record(made["baseline"], made["candidate"])
            before += made["baseline"]
            after += made["candidate"]
        tally[schedule.decide().decision] += 1
        tally["attempts"] += trial.made / trial.planned
        tally["naive"] += _count_passes(after) > _count_passes(before)
    return tally


_SILENCE = Transcript()


@cache
def _verdict(passed: bool, score: float | None, count: bool | None) -> Verdict:
    return Verdict(
        status="passed" if passed else "failed",
        score=float(passed) if score is None else score,
        counts={COUNT: 1} if count else {},
    )


def _count_passes(attempts: list[Attempt]) -> int:
    return sum(each.status == "passed" for each in attempts[:SMALL_EXAM])


def main() -> None:
    parser = argparse.ArgumentParser(description="Simulates the gate's decisions.")
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="the rows whose name holds this")
    options = parser.parse_args()
    print(
        "| Candidate | True pass rate | Cases | Ships | Rejects | Also |\n|---|---|---|---|---|---|"
    )
    for scenario in (each for each in SCENARIOS if options.only in each.name):
        tally = simulate(scenario, options.trials, options.seed)
        share = defaultdict(float, {key: n / options.trials for key, n in tally.items()})
        also = ""
        if scenario.policy.sequential:
            also = f"makes {share['attempts']:.0%} of the attempts"
        elif scenario.name in ("equal", "better"):
            also = f'"went up on {SMALL_EXAM} cases" ships {share["naive"]:.1%}'
        rates = " to ".join(f"{each:.0%}" for each in scenario.passes)
        cells = [scenario.name, rates, scenario.cases * scenario.copies]
        cells += [f"{share['ship']:.1%}", f"{share['reject']:.1%}", also]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
