"""What a user is told of a set-up that would not do what they meant."""

from support.own import case, evalset, source, write

EXAM = {"exam.evalset.json": evalset(case())}
VERIFY = ("task=verify", "world=evalset", "world.path=exam.evalset.json")


def test_an_agent_without_cases_is_told_whose_it_gets(evalkit, server):
    write(evalkit.folder, {"bot/agent.py": source()})
    alone = evalkit("agent.path=bot", "cases=p1")
    assert "bundled dinner example" in alone.out and "world.path=FILE" in alone.out
    assert (alone.code, list(alone.statuses)) == (0, ["p1"])
    assert "No cases were named" not in evalkit("agent.path=bot", "cases=p1", "world=dinner").out


def test_verify_loads_a_checker_from_beside_the_agent(evalkit):
    write(evalkit.folder, EXAM | {"team/bot/house_rules.py": "def check(case, transcript): ..."})
    line = [*VERIFY, "agent.path=team/bot", "judge=checker"]
    assert evalkit(*line, "judge.checker.function=house_rules:check").code == 0
    ran = evalkit(*line, "judge.checker.function=gone.py:check")
    assert (ran.code, "cannot import gone.py" in ran.out) == (2, True)


def test_verify_names_a_lost_metric_and_a_judge_that_does_not_fit(evalkit):
    custom = {"tone": {"code_config": {"name": "gone.tone"}}}
    criteria = {"criteria": {"tone": 1}, "custom_metrics": custom}
    write(evalkit.folder, EXAM | {"test_config.json": criteria})
    ran = evalkit(*VERIFY, "audit=rubric")
    assert "custom_metrics.tone: cannot import gone" in ran.out
    assert "A run would refuse the judge rubric: it has no rubric" in ran.out
