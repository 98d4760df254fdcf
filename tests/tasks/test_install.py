import json
from pathlib import Path

import pytest

import evalkit as package
from evalkit.store.folder import RunFolder
from evalkit_worlds import dinner
from evalkit_worlds.dinner.world import Dinner
from support.command import ROOT

LIVE = Path("instructions/host.txt")
DRAFT, CAREFUL, HACKED = (Dinner.instructions[name] for name in ("draft", "careful", "hacked"))
FORCE = "install.force=true"


@pytest.fixture
def gated(evalkit):
    """Runs the gate, and gives the `run=` of it. On one case it can only hold."""

    def gate(instruction, *arguments, cases=1):
        ran = evalkit(
            "task=gate", f"instruction={instruction}", f"world.generate.test={cases}", *arguments
        )
        return f"run={ran.folder}"

    return gate


def live(path=LIVE):
    return path.read_text("utf-8").strip()


def entries():
    return json.loads(Path("instructions/.evalkit/installs.json").read_text())["entries"]


def test_a_shipped_winner_is_installed_and_the_line_shown_loads_it(evalkit, gated):
    ran = evalkit("task=install", gated("careful", cases=20))
    assert (ran.code, live()) == (0, CAREFUL)
    assert ran.report["install"]["forced"] is False
    assert "MLflow is off" in ran.out and "simulated" in ran.out
    [line] = [each for each in ran.out.splitlines() if "instruction=Path" in each]
    assert eval(f"dict({line})", {"Path": Path}) == {"instruction": CAREFUL}
    assert evalkit("instruction=installed", "fail_under=1").code == 0


def test_a_run_may_be_named_by_its_folders_name_alone(evalkit, gated):
    run = f"run={Path(gated('careful')).name}"
    assert (evalkit("task=install", run, FORCE).code, live()) == (0, CAREFUL)
    assert (evalkit("task=rollback", run).code, live()) == (0, DRAFT)


def test_without_a_ship_it_takes_force_which_is_recorded(evalkit, gated):
    run = gated("careful")
    manifest = Path(run.removeprefix("run="), "run.json")
    stored = json.loads(manifest.read_text("utf-8"))
    stored["config"]["install"] = {"force": True}  # as a release could store it: not inherited
    manifest.write_text(json.dumps(stored), "utf-8")
    refused = evalkit("task=install", run)
    assert (refused.code, LIVE.parent.exists()) == (1, False)
    assert "the gate said hold" in refused.out and FORCE in refused.out

    assert evalkit("task=install", run, FORCE).code == 0
    assert [(each["decision"], each["forced"]) for each in entries()] == [("hold", True)]


def test_a_plain_exam_has_no_ship_and_its_rollback_leaves_no_file(evalkit):
    run = f"run={evalkit('instruction=careful', 'cases=p1').folder}"
    assert evalkit("task=install", run).code == 1
    assert (evalkit("task=install", run, FORCE).code, live()) == (0, CAREFUL)
    assert (evalkit("task=rollback").code, LIVE.exists()) == (0, False)


def test_a_run_that_changed_nothing_has_nothing_to_force(evalkit, gated):
    assert (evalkit("task=install", gated("draft"), FORCE).code, LIVE.exists()) == (1, False)


def test_rollbacks_walk_back_to_the_baseline(evalkit, gated):
    first, second = gated("careful"), gated("hacked")
    for run in (first, second, second):
        evalkit("task=install", run, FORCE)
    assert live() == HACKED
    assert "Roll that back first" in evalkit("task=rollback", first).out
    assert (evalkit("task=rollback").code, live()) == (0, CAREFUL)
    assert (evalkit("task=rollback").code, live()) == (0, DRAFT)
    assert (evalkit("task=rollback").code, live()) == (2, DRAFT)


def test_no_hand_edit_is_lost(evalkit, gated):
    mine = "Réservez.\r\n".encode("utf-16")
    LIVE.parent.mkdir()
    LIVE.write_bytes(mine)
    assert "never compared" in evalkit("task=install", gated("careful"), FORCE).out

    LIVE.write_text("Edited later.")
    ran = evalkit("task=rollback")
    assert LIVE.read_bytes() == mine
    kept = ran.out.partition("That text is kept at ")[2].splitlines()[0].removesuffix(".")
    assert live(Path(kept)) == "Edited later."


def test_a_link_and_its_files_permissions_stay(evalkit, gated):
    real, link = Path("real.txt"), Path("prompt.md")
    real.write_text(DRAFT)
    real.chmod(0o640)
    link.symlink_to(real)
    evalkit("task=install", gated("careful", f"install.path={link}"), FORCE)
    assert (link.is_symlink(), live(real), real.stat().st_mode & 0o777) == (True, CAREFUL, 0o640)
    assert (evalkit("task=rollback", f"install.path={link}").code, live(real)) == (0, DRAFT)


def test_a_full_disk_changes_nothing(evalkit, gated, monkeypatch):
    evalkit("task=install", gated("careful"), FORCE)
    run = gated("hacked")

    def full(source, draft):
        if source.name == LIVE.name:
            raise OSError(28, "No space left on device", str(draft))

    monkeypatch.setattr("shutil.copymode", full)
    ran = evalkit("task=install", run, FORCE)
    assert (ran.code, live(), len(entries())) == (2, CAREFUL, 1)
    assert not list(LIVE.parent.rglob("*.tmp"))


@pytest.mark.parametrize("module", [package, dinner, pytest])
def test_it_never_writes_inside_an_installed_package(evalkit, gated, module):
    inside = Path(module.__file__).with_name("live")
    ran = evalkit("task=install", gated("careful"), FORCE, f"install.path={inside}")
    assert (ran.code, inside.exists()) == (2, False)
    assert "inside installed code" in ran.out


def test_each_rewritten_agent_gets_a_file(evalkit, server):
    rows = (json.dumps({"prompt": f"Question {n}", "reference": "yes"}) for n in range(5))
    Path("test.jsonl").write_text("\n".join(rows))
    agent = f"agent.path={ROOT / 'examples/helpdesk'}"
    exam = ("world=evalset", "world.test=test.jsonl", agent, "tools.live=all", "judge=comparator")

    def instructions(*arguments):
        return RunFolder(evalkit(*exam, *arguments).folder).history().main.instructions

    own = instructions()
    _, first, second, *_ = own
    Path("new").mkdir()
    for name in (first, second):
        Path(f"new/{name}.txt").write_text(f"Be {name}.")

    both = f"run={evalkit(*exam, 'task=gate', 'instruction=new').folder}"
    assert "to a folder" in evalkit("task=install", both, FORCE, "install.path=one.txt").out
    evalkit("task=install", both, FORCE)
    assert {path.stem for path in LIVE.parent.glob("*.txt")} == {first, second}

    one = f"run={evalkit(*exam, 'task=gate', f'instruction=new/{first}.txt').folder}"
    assert evalkit("task=install", one, FORCE, f"install.path={second}.txt").code == 2
    evalkit("task=install", one, FORCE, "install.path=one.txt")
    found = instructions("instruction=installed", "install.path=one.txt")
    assert found == own | {first: f"Be {first}."}


def test_the_alias_moves_both_ways(evalkit, gated, tmp_path):
    from mlflow import MlflowClient

    evalkit("task=install", gated("careful"), FORCE, mlflow=True)
    client = MlflowClient(*[f"sqlite:///{tmp_path / 'runs/mlflow.db'}"] * 2)
    version = client.get_prompt_version_by_alias("dinner.host", "production")
    assert (version.template, version.tags["evalkit.forced"]) == (CAREFUL, "true")

    evalkit("task=rollback", mlflow=True)
    assert client.get_prompt_version_by_alias("dinner.host", "production").template == DRAFT


def test_an_mlflow_that_is_broken_does_not_stop_the_install(evalkit, gated):
    run = gated("careful")
    Path("runs/mlflow.db").write_text("This is no database.")
    ran = evalkit("task=install", run, FORCE, mlflow=True)
    assert (ran.code, live()) == (0, CAREFUL)
    assert "was not moved" in ran.out


@pytest.mark.parametrize(("task", "words"), [("install", "run="), ("rollback", "no install")])
def test_with_nothing_to_act_on_it_is_bad_input(evalkit, task, words):
    ran = evalkit(f"task={task}")
    assert (ran.code, LIVE.parent.exists()) == (2, False)
    assert words in ran.out
