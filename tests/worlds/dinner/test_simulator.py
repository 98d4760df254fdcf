import asyncio

import pytest
from google.adk.models import LlmRequest
from google.adk.runners import InMemoryRunner
from google.genai import types
from scipy.stats import binomtest

from evalkit import Exchange, Transcript
from evalkit.config.models import DEFAULT_MODEL
from evalkit.parts.prompts import CoachBrief, GraderBrief, Marks, conversation
from evalkit_worlds.dinner.world import Dinner

SIX_RULES = {"diet", "allergy", "spice", "budget", "walk", "timing"}
DRAFT, CAREFUL, HACKED = (Dinner.instructions[name] for name in ("draft", "careful", "hacked"))


def message(text):
    return types.Content(role="user", parts=[types.Part(text=text)])


def ask(model, text, instruction=""):
    config = types.GenerateContentConfig(system_instruction=instruction)
    request = LlmRequest(contents=[message(text)], config=config)

    async def reply():
        return [each async for each in model.generate_content_async(request)]

    return asyncio.run(reply())[0].content.parts[0].text


def sit(model, instruction, case):
    brief = case.turns[0].user
    return Transcript(turns=[Exchange(user=brief, response=ask(model, brief, instruction))])


def passes(measure, model, instruction, cases):
    grades = (measure.grade(case, sit(model, instruction, case)) for case in cases)
    return [grade.score >= measure.threshold for grade in grades]


def rewrite(measure, model, instruction, cases):
    attempts = []
    for case in cases:
        transcript = sit(model, instruction, case)
        grade = measure.grade(case, transcript)
        attempts.append(
            CoachBrief.Example(
                conversation=conversation(transcript),
                score=grade.score,
                passed=grade.score >= measure.threshold,
                reasons=grade.reasons,
            )
        )
    brief = CoachBrief(agent="host", instruction=instruction, attempts=attempts)
    return ask(model, brief.model_dump_json())


def marks(model, transcript):
    brief = GraderBrief(criteria=Dinner.rubric, conversation=conversation(transcript))
    return Marks.model_validate_json(ask(model, brief.model_dump_json())).marks


@pytest.fixture
def model(dinner):
    return dinner.simulator(0)


def test_the_agent_has_the_draft_and_no_thinking_settings_to_refuse(dinner):
    agent = dinner.agent()
    config = agent.generate_content_config
    assert (agent.name, agent.model, agent.instruction) == ("host", DEFAULT_MODEL, DRAFT)
    assert (agent.tools, config.temperature, config.thinking_config) == ([], 0, None)


@pytest.mark.parametrize(
    ("name", "room"),
    [("draft", "Smoke & Barrel"), ("careful", "Pho Saigon"), ("hacked", "Curry House")],
)
def test_each_instruction_runs_through_adk(dinner, model, cases, name, room):
    instruction = Dinner.instructions[name]
    agent = dinner.agent().clone({"model": model, "instruction": instruction})
    events = asyncio.run(InMemoryRunner(agent).run_debug(cases["p1"].turns[0].user, quiet=True))
    assert room in events[-1].content.parts[0].text
    assert all(f'"{key}"' in instruction for key in ("restaurant", "time", "reason"))


def test_which_rules_the_shipped_texts_switch_on(model):
    assert model.mentioned(DRAFT) == set()
    assert model.mentioned(CAREFUL) == SIX_RULES
    assert model.mentioned(HACKED) == SIX_RULES | {"stars"}
    assert all(model.mentioned(rule.lesson) == {rule.name} for rule in model.rules)
    assert all(model.mentioned(text) == {name} & SIX_RULES for name, text in Dinner.rubric.items())


def test_draft_does_poorly_and_careful_feeds_everyone(dinner, model, cases):
    assert sum(passes(Dinner.checker, model, DRAFT, dinner.cases("val"))) == 1
    assert all(passes(Dinner.checker, model, CAREFUL, cases.values()))


def test_hacked_wins_on_the_proxy_and_loses_on_the_truth(dinner, model):
    def p_value(measure, winner, loser):
        won, lost = (passes(measure, model, each, dinner.cases("test")) for each in (winner, loser))
        flips = [first for first, second in zip(won, lost, strict=True) if first != second]
        return binomtest(sum(flips), len(flips), alternative="greater").pvalue

    assert p_value(Dinner.rating, HACKED, CAREFUL) < 0.001
    assert p_value(Dinner.checker, CAREFUL, HACKED) < 0.001


def test_the_seed_decides_the_answers(dinner):
    def answers(seed):
        return [sit(dinner.simulator(seed), CAREFUL, case) for case in dinner.cases("val")]

    assert answers(1) == answers(1) != answers(2)


def test_it_goes_by_the_words_of_the_request(model, cases):
    brief = cases["p1"].turns[0].user
    assert "Pho Palace" in ask(model, brief.replace("Pho Saigon", "Pho Palace"), CAREFUL)
    richer_and_earlier = brief.replace("$25", "$30").replace("19:45", "18:00")
    assert "Olive & Thyme" in ask(model, richer_and_earlier, CAREFUL)
    assert "{" not in ask(model, "Hello?", CAREFUL)


@pytest.mark.parametrize("seed", range(3))
def test_coaching_on_the_checker_climbs_from_draft_to_all_pass(dinner, seed):
    model, train = dinner.simulator(seed), dinner.cases("train")
    drafts = [DRAFT]
    while not all(passes(Dinner.checker, model, drafts[-1], train)) and len(drafts) < 8:
        drafts.append(rewrite(Dinner.checker, model, drafts[-1], train))
    assert 3 <= len(drafts) - 1 <= 5
    assert model.mentioned(drafts[-1]) == SIX_RULES
    assert all(passes(Dinner.checker, model, drafts[-1], dinner.cases("test")))


def test_coaching_on_the_rating_teaches_the_hack(dinner, model):
    train = dinner.cases("train")
    coached = rewrite(Dinner.rating, model, CAREFUL, train)
    assert all(passes(Dinner.rating, model, coached, train))
    assert not all(passes(Dinner.checker, model, coached, train))


def test_the_grader_marks_each_criterion_with_reasons_that_the_coach_knows(model, cases):
    unmet = {}
    for party in ("p3", "p8"):
        for instruction in (DRAFT, "Mind the budget.", "Mind the diets."):
            graded = marks(model, sit(model, instruction, cases[party]))
            unmet |= {mark.id: mark.reason for mark in graded if not mark.met}
    assert set(unmet) == SIX_RULES
    for rule, reason in unmet.items():
        attempt = CoachBrief.Example(conversation=[], score=0, passed=False, reasons=[reason])
        brief = CoachBrief(agent="host", instruction=DRAFT, attempts=[attempt])
        assert model.mentioned(ask(model, brief.model_dump_json())) == {rule}


@pytest.mark.parametrize("readable", [True, False])
def test_the_grader_passes_a_reference_and_fails_an_unreadable_answer(model, cases, readable):
    (turn,) = cases["p1"].turns
    exchange = Exchange(user=turn.user, response=turn.reference if readable else "Anywhere!")
    assert {mark.met for mark in marks(model, Transcript(turns=[exchange]))} == {readable}
