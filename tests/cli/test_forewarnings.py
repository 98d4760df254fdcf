"""What a user is told of a set-up that would not do what they meant."""

import re

import pytest

from evalkit import BadInput, evaluate
from support.own import case, evalset, source, write

EXAM = {"exam.evalset.json": evalset(case())}
VERIFY = ("task=verify", "world=evalset", "world.path=exam.evalset.json")


@pytest.mark.parametrize("more", ["cases=p1", "task=gate", "task=calibrate", "loop=gepa"])
def test_an_agent_without_cases_is_not_given_the_demos(evalkit, server, more):
    write(evalkit.folder, {"bot/agent.py": source()})
    alone = evalkit("agent.path=bot", "tools.live=all", more)
    assert (alone.code, server.requests) == (2, [])
    assert "world.path=FILE" in alone.out and "world=dinner" in alone.out
    assert list(evalkit("agent.path=bot", "cases=p1", "world=dinner").statuses) == ["p1"]


@pytest.mark.parametrize("line", [[], ["fail_under=0.1", "report.junit=j.xml"], ["config=null"]])
def test_a_command_that_names_no_exam_spends_nothing_and_shows_how_to_start(evalkit, server, line):
    ran = evalkit(*line)
    assert (ran.code, server.requests, list(evalkit.folder.iterdir())) == (2, [], [])
    assert "task=init" in ran.out and "judge=checker world=dinner" in ran.out
    with pytest.raises(BadInput, match="To start"):
        evaluate(None, *line)


def test_a_bare_command_below_a_project_points_to_its_file(evalkit, monkeypatch):
    write(evalkit.folder, {"evalkit.yaml": "{world: dinner, cases: p1}", "below/.keep": ""})
    monkeypatch.chdir("below")
    advised = re.search(r"add '(config=.*)'", evalkit().out)[1]
    assert list(evalkit(advised).statuses) == ["p1"]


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
