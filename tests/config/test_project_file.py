"""`evalkit.yaml` and `config=FILE`."""

import json
from pathlib import Path
from textwrap import dedent

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evalkit import BadInput, evaluate
from evalkit.cli.api import settings_for
from evalkit.config import compose, groups
from evalkit.store.folder import RunFolder
from support import own

TEAM = """\
world: {kind: evalset, path: evals/exam.evalset.json}
agent: {path: bot}
judge:
  comparator: {threshold: 0.9}
  trajectory: {match: EXACT}
repeats: 2
"""

pytestmark = pytest.mark.usefixtures("evalkit")  # an empty working folder


def write(text, name="evalkit.yaml"):
    own.write(Path.cwd(), {name: dedent(text)})


def write_team(folder=".", more=""):
    files = {
        "evalkit.yaml": TEAM + more,
        "evals/exam.evalset.json": own.evalset(own.case(calls=[])),
        "bot/agent.py": own.source(),
    }
    own.write(Path(folder), files)


def load(*overrides, **options):
    return compose.load(overrides, **options).stored()


def test_the_file_runs_the_exam_from_any_folder_and_is_named(evalkit, server, monkeypatch):
    write_team("tëam, b")
    elsewhere = evalkit("config='tëam, b/evalkit.yaml'")
    monkeypatch.chdir("tëam, b")
    inside = evalkit()

    assert (inside.code, elsewhere.code) == (0, 0), inside.out + elsewhere.out
    assert inside.report["counts"]["passed"] == 2
    assert "Config: evalkit.yaml\n" in inside.out
    assert "Config: tëam, b/evalkit.yaml\n" in elsewhere.out
    assert "No cases were named" not in inside.out
    here, there = (RunFolder(each.folder).manifest for each in (inside, elsewhere))
    assert here.identity == there.identity
    assert here.overrides[0] == f"config='{Path.cwd() / 'evalkit.yaml'}'"


def test_the_command_line_wins_and_its_choice_replaces_the_section():
    write_team(more="model: {kind: openai, name: tiny, temperature: 0.5}\nlimits: {calls: 9}")

    changed = load("repeats=5", "judge.trajectory.args=exact", "model.name=big", "limits={rpm:3}")
    assert changed["repeats"] == 5
    assert [changed["judge"]["trajectory"][key] for key in ("match", "args")] == ["EXACT", "exact"]
    assert (changed["model"]["name"], changed["model"]["temperature"]) == ("big", 0.5)
    assert (changed["limits"]["calls"], changed["limits"]["rpm"]) == (9, 3)

    chosen = compose.load(["judge=trajectory", "model=gemini"])
    assert [(each.name, each.options.match) for each in chosen.judge] == [("trajectory", None)]
    assert (chosen.model.kind, chosen.model.temperature, chosen.repeats) == ("gemini", None, 2)
    assert chosen.project.notes == ("The command line replaces its judge, model.",)
    assert list(load("~judge.comparator")["judge"]) == ["trajectory"]


def test_it_has_the_shape_of_the_keywords_of_evaluate():
    keywords = {
        "agent": str(Path("bot").absolute()),
        "evalset": "a.csv:x,y",
        "judge": {"trajectory": {"match": "EXACT"}, "comparator": {}},
        "audit": ["rubric"],
        "coach": {"kind": "gemini"},
        "default_model": "gemini-next",
        "loop": "gepa",
        "mlflow": {"enabled": False},
    }
    expected = settings_for(**keywords).stored()
    write(yaml.safe_dump(keywords, sort_keys=False))

    assert load() == settings_for().stored() == settings_for(config=None).stored() == expected
    assert expected["coach"]["name"] == "gemini-next"
    assert settings_for(config=False).world.name == "dinner"
    assert compose.load(["config=null"]).project.notes == (
        "The evalkit.yaml in this folder is not read.",
    )


def test_paths_start_from_the_files_folder():
    text = """
        world: {kind: evalset, path: "a.csv:x//y", criteria: c.json, extra_train: ~/more.csv}
        agent: bot
        judge: [rubric: {file: r.txt}, checker: {function: "checks.py:check"}]
        instruction: new.txt
        baseline: installed
        runs_dir: out
        report: {junit: /tmp/junit.xml}
        source: {path: rows.jsonl}
        harvest: {out: found.evalset.json}
        ui: {port: 1}
    """
    write(text, "team/ci.yaml")
    team = Path("team").absolute()

    found = load("config=team/ci.yaml", "task=harvest", "cache_dir=mine")

    assert found["world"]["path"] == f"{team}/a.csv:x//y"
    assert found["world"]["extra_train"] == str(Path.home() / "more.csv")
    assert f"{team}/checks.py:check" in str(found["judge"]["checker"]["function"])
    anchored = [
        *(found["world"]["criteria"], found["agent"]["path"], found["judge"]["rubric"]["file"]),
        *(found["instruction"], found["runs_dir"], found["source"]["path"]),
        found["harvest"]["out"],
    ]
    assert {Path(each).parent for each in anchored} == {team}
    assert found["report"]["junit"] == "/tmp/junit.xml"
    assert load("config=team/ci.yaml", "task=gate")["baseline"] == "installed"
    assert found["cache_dir"] == str(Path("mine").absolute())


@given(st.lists(st.sampled_from(["${", "}", "oc.env:HOME", "???", "\\", ",", "'", "=", "é", " "])))
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_text_stays_text(pieces):
    texts = ["".join(pieces) or "???", "${seed}", "${"]
    write(json.dumps({"cases": texts, "mlflow": {"experiment": texts[0]}}))

    found = load()

    assert (found["cases"], found["mlflow"]["experiment"]) == (texts, texts[0])


def test_names_that_yaml_would_make_numbers_stay_as_typed():
    write("cases: [1.10, no, 007, 12:30, 2026-01-31]\ncache: yes\nlimits:\n  # calls: 3\n")

    found = load()

    assert found["cases"] == ["1.10", "no", "007", "12:30", "2026-01-31"]
    assert found["cache"] is True


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("seed: 1\nrepeat: 3", 2, "Unknown key 'repeat'. Did you mean 'repeats'?"),
        ("limits:\n  rpm: 1\n  cals: 3", 3, "Unknown key 'limits.cals'. Did you mean 'calls'?"),
        ("judge:\n- checker\n- trajectory:\n    mach: EXACT", 4, "Did you mean 'match'?"),
        ("\nharvest:\n  limt: 3", 3, "Unknown key 'harvest.limt'. Did you mean 'limit'?"),
        ("world:\n  kind: dinner\n  generate:\n    vall: 3", 4, "Did you mean 'val'?"),
        ("world:\n  path: a.csv", 2, "give world `kind: evalset`"),
        ("model:\n  kind: gemeni", 2, "Unknown model 'gemeni'. Did you mean 'gemini'?"),
        ("seed: 1\nworld: 'bank,dinner'", 2, "Unknown world 'bank,dinner'"),
        ("limits.calls: 3", 1, "Write it as `limits: {calls: ...}`"),
        ("\n\nrepeats: many", 3, "repeats cannot be 'many'"),
        ("limits:\n  calls: -1", 2, "limits.calls cannot be -1"),
        ("limits: 3", 1, "limits takes lines of `key: value`"),
        ("tools:\n  backend_errors: {a: b}", 2, "tools.backend_errors takes a list"),
        ("defaults: [a]", 1, "no Hydra header"),
        ("install:\n  force: true", 2, "on the command line"),
        ("dry_run: true", 1, "on the command line"),
        ("overrides: []", 1, "Unknown key 'overrides'"),
        ("world: bank\nevalset: a.csv", 2, "Keep one of the two"),
    ],
)
def test_a_mistake_is_refused_with_its_line(evalkit, text, line, message):
    write(text)

    ran = evalkit("judge=checker")  # even in a section that the command replaces

    assert ran.code == 2
    assert f"evalkit.yaml, line {line}: " in ran.out
    assert message in ran.out


@pytest.mark.parametrize(
    ("name", "text", "arguments", "message"),
    [
        ("evalkit.yml", "seed: 1", [], "Rename evalkit.yml to evalkit.yaml"),
        ("a.yaml", "", ["config=b.yaml"], "Cannot read the project file"),
        ("a.yaml", "", ["-m", "config=a.yaml,b.yaml"], "config= takes one file"),
        ("evalkit.yaml", "repeats=3", [], "must hold lines of the form `key: value`"),
        ("evalkit.yaml", "seed: 1\nseed: 2", [], "line 2 repeats 'seed'"),
        pytest.param("evalkit.yaml", "#" * 2**19, [], "over the limit", id="large"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused(evalkit, name, text, arguments, message):
    write(text, name)

    ran = evalkit(*arguments)

    assert (ran.code, message in ran.out) == (2, True), ran.out


def test_a_bundled_world_runs_as_itself_in_a_teams_folder(evalkit):
    write_team(more="fail_under: 1.0\ncases: a")

    ran = evalkit("world=dinner", "cases=p1")

    assert ran.code == 0, ran.out
    assert ran.report["model"]["simulated"]
    assert "brings its own agent. Left out: agent, judge, fail_under, cases." in ran.out
    assert load("world=dinner", "agent.path=bot")["judge"].keys() == {"comparator", "trajectory"}


def test_an_experiment_on_the_command_line_wins_too():
    write_team(more="seed: 4")
    experiments = {
        "mine/experiment/base.yaml": "# @package _global_\nrepeats: 7",
        "mine/experiment/nightly.yaml": "# @package _global_\n"
        "defaults: [base, {override /judge: rubric}]",
    }
    own.write(Path.cwd(), experiments)

    nightly, rewrite = (
        load("experiment=nightly", config_dir=Path("mine")),
        load("experiment=rewrite"),
    )

    assert (nightly["repeats"], list(nightly["judge"]), nightly["seed"]) == (7, ["rubric"], 4)
    assert (rewrite["world"]["kind"], rewrite["agent"]["path"]) == ("dinner", None)


def test_one_file_serves_every_task(evalkit):
    keys = "world: bank\nsplit: val\nloop: {kind: gepa, budget: 9}\nbaseline: draft"
    write(f"{keys}\ngenerate: {{count: 7}}\nui: {{port: 7}}")

    for task in set(groups.choices("task")) - {"init"}:
        found = compose.load([f"task={task}"])
        assert (found.world.name, found.ui.port) == ("bank", 7)
        assert bool(found.loop) == (task in ("run", "doctor", "serve"))
        assert (getattr(found.task.options, "count", None) == 7) == (task == "generate")
    gate, exam = compose.load(["task=gate"]), compose.load(["loop=none"])
    assert (gate.split, gate.baseline, exam.split, exam.baseline) == (None, "draft", "val", None)
    assert gate.project.notes == ("Left out, as this command has no use for it: loop, split.",)
    assert yaml.safe_load(evalkit("--cfg", "job").out)["loop"]["budget"] == 9


def test_every_root_key_may_stand_in_the_file():
    root = yaml.safe_load((groups.CONF / "config.yaml").read_bytes())
    del root["defaults"], root["hydra"], root["default_model"], root["dry_run"]
    del root["install"]["force"], root["install"]["edit"]
    expected = load()
    write(yaml.safe_dump(root))

    assert load() == expected


def test_an_earlier_run_keeps_its_config_when_the_file_changes(evalkit):
    write("world: bank\njudge: checker\nruns_dir: out\nrepeats: 2\nlimits: {calls: 3}")
    stopped = evalkit()
    write("world: dinner\nruns_dir: out\nlimits: {calls: 1}\ninstall: {path: live}")

    again = load(f"run={stopped.folder.name}")
    resumed = evalkit(f"resume={stopped.folder.name}", "limits.calls=null", "limits.rpm=null")

    assert (stopped.code, resumed.code) == (3, 0), resumed.out
    assert resumed.folder == stopped.folder
    assert (again["world"]["kind"], again["repeats"], again["limits"]["calls"]) == ("bank", 2, 3)
    assert again["install"]["path"] == str(Path("live").absolute())


@pytest.mark.parametrize(
    "launcher", [[], pytest.param(["hydra/launcher=joblib"], marks=pytest.mark.slow)]
)
def test_every_job_of_a_sweep_has_the_file(evalkit, server, launcher):
    write_team("team", more="runs_dir: out\nmlflow: {experiment: '${x'}")

    ran = evalkit("-m", "config=team/evalkit.yaml", "judge.trajectory.args=exact,ignore", *launcher)

    assert ran.code == 0, ran.out
    manifests = [RunFolder(each).manifest for each in Path("team/out").glob("2*")]
    jobs = [each for each in manifests if each.task == "run"]
    assert {each.config["judge"]["trajectory"]["args"] for each in jobs} == {"exact", "ignore"}
    assert {each.config["judge"]["trajectory"]["match"] for each in jobs} == {"EXACT"}
    assert {each.config["mlflow"]["experiment"] for each in jobs} == {"${x"}
    assert [each.overrides[0].partition("=")[0] for each in manifests] == ["config"] * 3
    assert not any("judge" in compose.load(each.overrides).given for each in jobs)


def test_evaluate_reads_it_and_a_failure_removes_the_report_that_it_names(server):
    more = "report: {json: last.json}\nmlflow: {enabled: false}\n"
    write_team("team", more)
    config, report = Path("team/evalkit.yaml"), Path("team/last.json")

    assert evaluate(config=config, repeats=1).counts["passed"] == 1
    assert report.exists()
    write_team("team", more + "sed: 1")
    with pytest.raises(BadInput, match="line 9: Unknown key 'sed'"):
        evaluate(config=config)
    assert not report.exists()


def test_a_stored_text_stays_text_and_the_command_sees_the_stored_values(evalkit):
    write(json.dumps({"world": "dinner", "cases": "p1", "seed": 5, "default_model": "${x"}))
    earlier = evalkit().folder

    again = load(f"run={earlier}", "config=null", "coach=gemini", "name=seed-${seed}")

    assert (again["coach"]["name"], again["name"]) == ("${x", "seed-5")
