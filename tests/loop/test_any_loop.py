"""What holds of any loop."""

import json

import pytest

from evalkit.parts.loop import Ending, Loop
from evalkit.parts.registry import Registration, installed
from support.command import ROOT
from support.school import START, TAUGHT, briefs, candidates, is_coaching
from support.server import Blocked, Status


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("  ", "is empty"),
        (Blocked(), "is empty"),
        ("Know everything.", "drops the placeholder {tone?}"),
        ("Know everything, {tone?}, for {{ name }}.", "invents the placeholder {name}"),
        (lambda brief: brief["instruction"], "changes nothing"),
        (lambda brief: json.dumps(brief)[:-20], "echoes the coach's brief"),
    ],
)
def test_a_bad_candidate_is_refused_visibly_and_never_run(school, loop, reply, why):
    (school.evalkit.folder / "start.txt").write_text("Be {tone?}.")
    school.coach(reply)
    ran = school.run(loop, "instruction=start.txt")
    assert ran.code == 0, ran.out
    assert why in ran.out
    assert {each.fate for each in candidates(ran)[1:]} == {"refused"}
    assert len({each.system for each in school.attempts}) == 1
    assert ran.report["loop"]["stopped"] == "refused"
    assert ran.report["loop"]["winner"] == "Be {tone?}."
    assert ran.report["gate"]["decision"] == "hold"


def test_a_coach_that_keeps_failing_leaves_the_run_incomplete(school, loop):
    school.coach(Status(400, "no such luck"))
    ran = school.run(loop)
    assert ran.code == 3
    assert "The coach failed 3 times" in ran.out
    assert "no such luck" in ran.out
    assert ran.report["loop"]["stopped"] == "incomplete"
    assert "gate" not in ran.report
    assert not (ran.folder / "winner").exists()


def test_a_coach_that_fails_once_is_asked_again(school, loop):
    school.coach(Status(400), "Know everything.")
    assert school.run(loop).report["loop"]["winner"] == TAUGHT


def test_a_refused_key_stops_the_loop_at_the_first_call(school, loop):
    school.coach(Status(403, "API key not valid"))
    ran = school.run(loop)
    assert ran.code == 2
    assert len(briefs(school.server)) == 1


def test_an_error_is_neither_scored_nor_shown_and_a_resume_retries_it(school, loop):
    school.coach("Know everything.")
    school.answer = lambda request: Status(503) if request.text == "train beta" else "no"
    ran = school.run(loop, "limits.retries=0")
    assert ran.code == 3
    assert "train-beta ended in an error" in ran.out
    assert briefs(school.server) == []
    assert all(each.split != "train" for each in candidates(ran))

    del school.answer
    resumed = school.evalkit(f"resume={ran.folder}")
    assert resumed.report["loop"]["winner"] == TAUGHT


def test_the_live_instruction_is_never_written(school, loop):
    start = school.evalkit.folder / "start.txt"
    start.write_text(START)
    source = (school.home / "agent.py").read_text()
    school.coach("Know everything.")
    ran = school.run(loop, "instruction=start.txt")
    assert (ran.folder / "winner" / "pupil.txt").read_text() == f"{TAUGHT}\n"
    assert start.read_text() == START
    assert (school.home / "agent.py").read_text() == source
    assert not (school.evalkit.folder / "instructions").exists()


def test_named_sub_agents_are_rewritten_together(school, loop):
    school.agent(
        "team = [Agent(name=n, model=MODEL, instruction=f'Be the {n}.') for n in ('a', 'b', 'c')]\n"
        "root_agent = SequentialAgent(name='team', sub_agents=team)"
    )
    assert "Set loop.agents" in school.run(loop).out
    school.answer = lambda request: "yes" if "everything" in request.system else "no"
    school.coach(lambda brief: f"{brief['instruction']} Know everything, {brief['agent']}.")
    ran = school.run(loop, "loop.agents=[c,a]")
    assert ran.code == 0, ran.out
    assert {path.name: path.read_text() for path in (ran.folder / "winner").iterdir()} == {
        "a.txt": "Be the a.\n",
        "c.txt": "Be the c. Know everything, c.\n",
    }
    assert ran.report["counts"]["passed"] == 5
    assert candidates(ran)[1].instructions["a"] == "Be the a. Know everything, a."


def test_an_instruction_that_is_a_function_is_refused(school):
    school.agent("root_agent = Agent(name='pupil', model=MODEL, instruction=lambda _: 'Hi.')")
    ran = school.run("loop=gepa")
    assert (ran.code, school.server.requests) == (2, [])
    assert "is a function" in ran.out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("loop=gepa cases=val-beta", "loop.cases"),
        ("loop=gepa split=test", "Drop split="),
        ("loop=gepa fail_under=0.5", "the gate decides"),
        ("loop=gepa loop.agents=pupl", "Did you mean 'pupil'?"),
        ("loop=gepa loop.budget=11", "Set loop.budget=12"),
        ("loop=workflow loop.cases=[test-beta]", "test is sealed"),
        ("loop=workflow loop.cases=[]", "empty list"),
        ("loop=workflow loop.max_chars=5", "loop.max_chars=5"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_spent(school, arguments, said):
    ran = school.run(*arguments.split())
    assert (ran.code, school.server.requests) == (2, [])
    assert said in ran.out
    assert not (school.evalkit.folder / "runs").exists()


@pytest.fixture
def offer(monkeypatch):
    def add(part):
        monkeypatch.setitem(installed().offers["loop"], part.name, Registration(part, "a test"))
        return f"loop={part.name}"

    return add


def test_the_manuals_own_loop_needs_no_coach(school, offer):
    manual, module = (ROOT / "docs" / "plugins.md").read_text("utf-8"), {}
    exec(manual.partition("\n## A loop\n")[2].split("```python")[1].split("```")[0], module)
    ran = school.run(offer(*module["evalkit_loops"]()))
    assert ran.code == 0, ran.out
    assert ran.report["loop"]["winner"].endswith("User: train gamma\nYou: yes")
    assert [each["new"].count("\n") for each in ran.report["loop"]["edits"]] == [1, 1, 1]
    assert candidates(ran)[1].fixed == ["val-alpha", "val-beta", "val-gamma"]
    assert ran.report["counts"]["passed"] == 3
    assert list(ran.report["model"]["roles"]) == ["agent"]


def test_a_loop_can_reach_neither_test_nor_the_audit_nor_show_the_coach_val(evalkit, offer):
    class Nosy(Loop):
        name = "nosy"

        async def improve(self, study):
            start, part = study.syllabus.start, installed().part("world", "dinner")
            trial = await study.examine(start, study.syllabus.val)
            assert [each.audit for each in trial.attempts] == [{}] * 8
            with pytest.raises(ValueError, match="not in train"):
                await study.coach.rewrite(trial)
            with pytest.raises(ValueError, match="cases of its syllabus"):
                await study.examine(start, part(part.Options()).cases("test")[:1])
            study.keep(trial)
            return Ending(start, "done")

    ran = evalkit("world=dinner", "world.generate.test=2", "judge=rating", offer(Nosy))
    assert ran.code == 0, ran.out
    assert list(candidates(ran)[0].audit) == ["checker"]


def test_the_coach_reads_graded_scores_and_reasons(school, loop):
    school.answer = lambda request: "yes and no and maybe, who can say"
    school.run(loop)
    example = briefs(school.server)[0]["attempts"][0]
    assert 0 < example["score"] < 1
    assert example["reasons"]
    # The worked example with its reply, and the brief: no earlier proposal's conversation.
    assert {len(each.contents) for each in school.server.requests if is_coaching(each)} == {3}
