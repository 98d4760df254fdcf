"""How many drafts of each kind are wanted: the usual mix, or those for an exam's gaps."""

import math
from collections.abc import Collection, Iterator, Sequence

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit._util.phrases import listed
from evalkit.config.settings import Settings
from evalkit.stats.coverage import Coverage
from evalkit.store.locate import locate
from evalkit_plugins.generate.prompt import KINDS, Kind, Tool

TRIES = 3
"""The most calls that are made, for each that would do if every draft were kept."""

LEAST_USED = 3

Plan = dict[Kind, int]


def mix(count: int) -> Plan:
    wanted = {kind: math.ceil(count * kind.share / 10 - 0.5) for kind in KINDS[1:]}
    return {KINDS[0]: count - sum(wanted.values()), **wanted}


def read_coverage(settings: Settings) -> Coverage | None:
    """That of the run which `run=` names, if it names one."""
    if not settings.run:
        return None
    history = locate(str(settings.run), settings.runs_dir, "run").history()
    if not (totals := history.totals(history.main)).outlines:
        raise BadInput(
            f"run ({history.manifest.name}) holds no finished attempt, so it shows no gaps. "
            "Name an exam's run, or drop run=."
        )
    return totals.coverage


def aim(coverage: Coverage, tools: Sequence[Tool], agents: Collection[str], count: int) -> Plan:
    """At the tools and agents that never ran, or else at the tools that ran least."""
    by_use = sorted((each.name for each in tools), key=coverage.tools.__getitem__)
    unused = [name for name in by_use if not coverage.tools[name]]
    unreached = [name for name in coverage.unreached_agents if name in agents]
    names = [*unused, *unreached]
    if names:
        terminal.say(f"Aiming at what never ran: {listed(names, 20)}.")
    elif unused := by_use[:LEAST_USED]:
        terminal.say(f"Everything ran, so aiming at the least used tools: {listed(unused, 20)}.")
    else:
        terminal.say("That run left nothing uncovered, so the drafts are of every kind.")
        return mix(count)
    kinds = [Kind(f"tool-{n}", 0, f"requests for which the agent must call {n}", n) for n in unused]
    kinds += [Kind(f"agent-{n}", 0, f"requests that are the job of {n}") for n in unreached]
    if left := names[count:]:
        terminal.warn(f"There will be no draft for {listed(left, 20)}. Raise generate.count.")
    return {kind: len(range(n, count, len(kinds))) for n, kind in enumerate(kinds[:count])}


def schedule(plan: Plan, batch: int) -> Iterator[Kind]:
    """Each call that may be made. The kinds take turns, so that an early stop has some of each."""
    calls = {kind: TRIES * math.ceil(number / batch) for kind, number in plan.items()}
    for turn in range(max(calls.values())):
        yield from (kind for kind in plan if turn < calls[kind])
