"""What a run of the race leaves, and the table and targets that follow from all of them."""

from collections import defaultdict
from statistics import fmean

from pydantic import BaseModel
from scipy.stats import binomtest


class Result(BaseModel):
    task: str
    entrant: str
    seed: int
    models: dict[str, str]
    """The names of the agent's and the coach's."""
    attempts: int
    """The agent's, during the search."""
    coach: dict[str, int]
    """Its calls, and the tokens that it read and wrote."""
    passed: list[bool]
    """For each case of test, under the winner."""
    start_passed: list[bool]
    gate: str = ""


def show_standings(results: list[Result], peers: list[str], targets: dict[str, int]) -> bool:
    """Says whether each entrant in `targets` leads the better peer by that many points."""
    print("| Task | Entrant | Seed | Attempts | Coach calls | Tokens read, written ", end="")
    # Each run has its own start, since another processor answers a few cases differently.
    print(f"| The start | The winner | Fixed, broken | Gate |\n{'|---' * 10}|")
    scores = defaultdict(list)
    for each in results:
        scores[each.entrant].append(100 * fmean(each.passed))
        pairs = list(zip(each.start_passed, each.passed, strict=True))
        calls, read, written = (each.coach.get(key, 0) for key in ("calls", "read", "written"))
        print(
            f"| {each.task} | {each.entrant} | {each.seed} | {each.attempts} | {calls} "
            f"| {read:,}, {written:,} | {_rate(each.start_passed)} | {_rate(each.passed)} "
            f"| {pairs.count((False, True))}, {pairs.count((True, False))} | {each.gate} |"
        )
    means = {entrant: fmean(points) for entrant, points in scores.items()}
    print()
    for entrant, mean in means.items():
        print(f"{entrant}: {mean:.1f}% over {len(scores[entrant])} runs")
    tasks = {(each.entrant, each.task) for each in results}
    if len(tasks) < len({*peers, *targets}) * len({task for _, task in tasks}) or not tasks:
        return False  # a mean over other tasks than its rival's says nothing
    leads = {entrant: means[entrant] - max(means[peer] for peer in peers) for entrant in targets}
    for entrant, lead in leads.items():
        print(f"{entrant} against the better peer: {lead:+.1f} points, target +{targets[entrant]}")
    return all(round(lead, 6) >= targets[entrant] for entrant, lead in leads.items())


def _rate(passed: list[bool]) -> str:
    low, high = binomtest(sum(passed), len(passed)).proportion_ci(method="wilson")
    return f"{fmean(passed):.0%} ({100 * low:.0f} to {100 * high:.0f})"
