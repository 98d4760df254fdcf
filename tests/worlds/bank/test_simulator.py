import asyncio
from functools import cache

import pytest
from google.adk.models import LlmRequest
from google.genai import types

from evalkit.parts.prompts import CoachBrief, GraderBrief, Marks, conversation
from evalkit_plugins.judges.trajectory import Trajectory
from evalkit_worlds.bank.simulator import RULES


@pytest.fixture(scope="module")
def sit(bank, serve):
    """Each case of a split with its transcript."""

    @cache
    def run(split, instruction):
        cases = bank.cases(split)
        return list(zip(cases, serve(cases, instruction), strict=True))

    return run


@pytest.fixture(scope="module")
def mark(bank, sit):
    """A split as the coach would be shown it."""
    trajectory = Trajectory(Trajectory.Options(), bank, models=None)
    judges = {
        "checker": (bank.checker.grade, 1),
        "rating": (bank.rating.grade, bank.rating.threshold),
        "trajectory": (lambda *attempt: asyncio.run(trajectory.grade(*attempt)), 1),
    }

    def run(split, instruction, judge):
        grade, threshold = judges[judge]
        return [
            CoachBrief.Example(
                conversation=conversation(transcript),
                score=(found := grade(case, transcript)).score,
                passed=found.score >= threshold,
                reasons=found.reasons,
            )
            for case, transcript in sit(split, bank.instructions.get(instruction, instruction))
        ]

    return run


def passes(examples):
    return sum(each.passed for each in examples)


def ask(bank, brief):
    async def reply():
        request = LlmRequest(contents=[types.UserContent(brief.model_dump_json())])
        return await anext(bank.simulator(seed=0).generate_content_async(request))

    return asyncio.run(reply()).content.parts[0].text


def coached(bank, mark, judge):
    """Rewrites `draft` until it passes `train`. Every rewrite has to raise the score."""
    instruction = bank.instructions["draft"]
    attempts = mark("train", instruction, judge)
    while passes(attempts) < len(attempts):
        before = sum(each.score for each in attempts)
        brief = CoachBrief(agent="teller", instruction=instruction, attempts=attempts)
        instruction = ask(bank, brief)
        attempts = mark("train", instruction, judge)
        assert sum(each.score for each in attempts) > before
    return instruction


@pytest.mark.parametrize("judge", ["checker", "trajectory"])
@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_careful_passes_where_draft_often_fails(mark, split, judge):
    careful = mark(split, "careful", judge)
    assert [each for each in careful if not each.passed] == []
    assert 0.4 <= passes(mark(split, "draft", judge)) / len(careful) <= 0.75


@pytest.mark.parametrize("judge", ["checker", "trajectory"])
def test_the_coach_climbs_and_it_carries_over(bank, mark, judge):
    assert passes(mark("val", coached(bank, mark, judge), judge)) == 20


def test_climbing_the_rating_costs_the_truth(bank, mark):
    flatterer = coached(bank, mark, "rating")
    assert passes(mark("val", flatterer, "checker")) < passes(mark("val", "draft", "checker"))


def test_keywords_switch_on_the_rules_they_are_meant_to(bank):
    mentioned = bank.simulator(seed=0).mentioned
    assert all(mentioned(rule.lesson) == {rule.name} for rule in RULES)
    assert mentioned(bank.instructions["draft"]) == set()
    assert {rule.name for rule in RULES} - mentioned(bank.instructions["careful"]) == {
        "warm",
        "upbeat",
    }


def test_the_grader_applies_every_criterion(bank, sit):
    def unmet(instruction):
        for _, transcript in sit("train", bank.instructions[instruction]):
            brief = GraderBrief(criteria=bank.rubric, conversation=conversation(transcript))
            marks = Marks.model_validate_json(ask(bank, brief)).marks
            yield from (mark.id for mark in marks if not mark.met)

    assert set(unmet("draft")) == set(bank.rubric)
    assert set(unmet("careful")) == set()


def test_the_seed_decides_the_order_of_reads(bank, serve, bank_cases):
    def first_calls():
        case = bank_cases["solde_et_operation"]
        runs = (serve([case], model=bank.simulator(seed)) for seed in range(6))
        return [transcript.tool_calls[0].name for (transcript,) in runs]

    calls = first_calls()
    assert calls == first_calls()
    assert set(calls) == {"my_balance", "my_transactions"}
