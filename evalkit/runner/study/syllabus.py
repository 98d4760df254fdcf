"""Gathers and checks what a loop works with. The test split is never read here."""

from collections.abc import Sequence

from evalkit._util.errors import BadInput, suggest, unknown
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.core.case import Case
from evalkit.core.loop import Loop, Proposal, Syllabus
from evalkit.evalsets import splits
from evalkit.runner.context import RunContext
from evalkit.store.records import Instructions


def gather(
    context: RunContext, options: Loop.Options, instructions: Instructions, seed: int
) -> Syllabus:
    train, val = (splits.cases_of(context.world, split) for split in ("train", "val"))
    if options.cases is not None:
        train = _named(options.cases, [*train, *val])
    context.check_cases(train, "the train cases" if options.cases is None else "loop.cases")
    context.check_cases(val, "the val cases")
    agents = _agents(context.agent, options.agents, instructions)
    return Syllabus(
        train=tuple(case for case in train if not context.judge_set.skips(case)),
        val=tuple(case for case in val if not context.judge_set.skips(case)),
        start=Proposal(0, {name: instructions[name] for name in agents}),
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


def _agents(
    agent: AgentUnderTest, names: Sequence[str] | None, instructions: Instructions
) -> list[str]:
    if names is None and agent.root_name not in agent.agents:
        raise BadInput(
            f"The root agent {agent.root_name} takes no instruction. "
            f"Set loop.agents to any of: {', '.join(agent.agents)}."
        )
    if names is not None and not names:
        raise BadInput("loop.agents is an empty list. Name an agent, or leave it out for the root.")
    chosen = list(dict.fromkeys(names or [agent.root_name]))
    for name in chosen:
        if name not in agent.agents:
            raise unknown("agent in loop.agents:", name, agent.agents)
        if name not in instructions:
            raise BadInput(
                f"The instruction of {name} is a function, which a loop cannot rewrite. "
                f"Give it a text to start from, with instruction={name}.txt."
            )
    return chosen
