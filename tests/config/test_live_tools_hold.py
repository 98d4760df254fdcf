"""`tools.live=[]` is not lost on the way from one command, or one folder, to the next."""

from pathlib import Path

import pytest

from evalkit import BadInput, evaluate
from evalkit.config import compose
from support import own
from support.tools import TOOLS, marks, obey, sit, step, tool_case

AGENT = "root_agent = llm('root', tools=[find, refund])"
REFUND = tool_case("a", step("refund", order="A"))


@pytest.fixture
def team(evalkit, server):
    server.brain = obey
    files = {
        "evalkit.yaml": "{agent: bot, evalset: exam.evalset.json, tools: {live: []}}",
        "bot/agent.py": own.source(TOOLS + AGENT),
        "exam.evalset.json": own.evalset(REFUND),
        "tests/.keep": "",
    }
    own.write(evalkit.folder / "team", files)
    return evalkit.folder / "team"


@pytest.mark.parametrize("start", ["tests", ".."])
def test_from_another_folder_the_files_tools_do_not_run(team, monkeypatch, start):
    def examine(**more):
        exam = {"evalset": team / "exam.evalset.json", "judge": "trajectory"}
        return evaluate(team / "bot", mlflow={"enabled": False}, **exam, **more)

    monkeypatch.chdir(team / start)
    with pytest.raises(BadInput, match=r"config=.*team/evalkit\.yaml"):
        examine()
    assert examine(config=team / "evalkit.yaml").counts["error"] == 1
    assert not Path("ran.log").exists()
    assert examine(tools={"live": "all"}).ok
    assert Path("ran.log").read_text() == "refund A\n"


def test_a_sweep_is_refused_too_unless_it_allows_the_tools(evalkit, team):
    exam = ("world=evalset", "world.path=team/exam.evalset.json", "agent.path=team/bot")
    sweep = ("-m", *exam, "judge=trajectory", "seed=1,2")
    assert (evalkit(*sweep).code, marks(evalkit)) == (2, [])
    assert (evalkit(*sweep, "config=null").code, marks(evalkit)) == (2, [])
    assert (evalkit(*sweep, "tools.live=all").code, marks(evalkit)) == (0, ["refund A"] * 2)


def test_what_a_resume_stopped_stays_stopped(evalkit, server):
    cases = [tool_case("a", step("find", order="A"), step("refund", order="A"))]
    cut_short = sit(evalkit, server, AGENT, cases, "limits.calls=1")
    assert (cut_short.code, marks(evalkit)) == (3, ["find A"])
    resume = (f"resume={cut_short.folder}", "limits.calls=null")

    assert evalkit(*resume, "tools.live=[find]").code == 3
    assert evalkit(*resume).code == 3
    assert marks(evalkit) == ["find A"] * 2

    for key in ("run", "resume"):
        earlier = f"{key}={cut_short.folder}"
        tools = compose.load([earlier, "tools={confirm:reject}"]).tools
        assert (tools.live, tools.confirm) == (["find"], "reject")
        assert compose.load([earlier, "tools={live:all}"]).tools.live == ["*"]


def test_a_one_off_permission_is_not_taken_over_where_the_file_gives_none(
    evalkit, team, monkeypatch
):
    monkeypatch.chdir(team)
    Path("evalkit.yaml").write_text("{agent: bot, evalset: exam.evalset.json, judge: trajectory}")
    earlier = evalkit("tools.live=all").folder.absolute()
    Path("ran.log").unlink()

    refused = evalkit(f"run={earlier}")

    assert (refused.code, "'tools.live=all'" in refused.out) == (2, True)
    assert not Path("ran.log").exists()
    assert compose.load([f"run={earlier}", "tools={live:[find]}"]).tools.live == ["find"]
    assert compose.load([f"resume={earlier}"]).tools.live == ["*"]  # the same command goes on
    monkeypatch.chdir("tests")
    assert compose.load([f"run={earlier}"]).tools.live is None


def test_a_permission_that_was_taken_out_of_the_file_is_gone(evalkit, team, monkeypatch):
    monkeypatch.chdir(team)
    exam = "agent: bot\nevalset: exam.evalset.json\njudge: trajectory\n"
    Path("evalkit.yaml").write_text(exam + "tools: {live: all}")
    earlier = evalkit().folder
    Path("evalkit.yaml").write_text(exam)

    assert compose.load([f"resume={earlier}"]).tools.live is None


def test_a_worlds_own_agent_stays_held_back(evalkit):
    Path("evalkit.yaml").write_text("world: bank")
    earlier = evalkit("judge=checker", "limits.calls=1", "tools.live=[*e*]").folder

    assert compose.load([f"run={earlier}"]).tools.live == ["*e*"]


def test_a_bundled_worlds_run_keeps_its_tools_in_a_project_but_allows_no_traffic(
    evalkit, team, monkeypatch
):
    monkeypatch.chdir(team)
    earlier = evalkit("world=dinner", "cases=p1", "tools.live=all").folder.absolute()

    assert compose.load([f"run={earlier}"]).tools.live == ["*"]
    assert compose.load([f"run={earlier}", "task=traffic"]).tools.live == []
    assert compose.load([f"run={earlier}", "agent.path=bot"]).tools.live == []
