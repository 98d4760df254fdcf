"""Installing into a user's own agent, which may have changed since the gate."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from evalkit import evaluate
from evalkit.adk.agents import loading
from support.school import START, School

WINNER = "Know everything."
FORCE = "install.force=true"
NOT_IN_USE = 3
"""The exit code of an install that wrote a file which the agent does not load."""
FUNCTION = "def greet(context):\n    return 'Answer.'\n"


class Project(School):
    def write(self, instruction, before=""):
        """Edits the agent, so that the next command imports it anew as a new process would."""
        line = f"root_agent = Agent(name='pupil', model=MODEL, {instruction})"
        self.agent(f"from pathlib import Path\n{before}\n{line}")
        self.forget()

    def forget(self):
        for name in [name for name in sys.modules if name.startswith(self.home.name)]:
            del sys.modules[name]

    def gate(self, *arguments):
        ran = self.run("task=gate", "instruction=new.txt", *arguments)
        assert ran.code == 0, ran.out
        return f"run={ran.folder}"

    def start(self):
        self.forget()
        return loading.load(str(self.home)).app.root_agent.instruction


@pytest.fixture
def project(evalkit, server, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("new.txt").write_text(WINNER)
    project = Project(evalkit, server)
    yield project
    project.forget()


def line_of(ran):
    [line] = [each.strip() for each in ran.out.splitlines() if each.startswith("    instruction=")]
    return line


@pytest.mark.parametrize("older_run", [False, True])
def test_an_edit_since_the_gate_stops_the_install_and_survives_a_forced_one(
    evalkit, project, older_run
):
    run = project.gate()
    if older_run:
        results = Path(run.removeprefix("run="), "results.jsonl")
        lines = results.read_text().splitlines(keepends=True)
        results.write_text("".join(each for each in lines if "own_instructions" not in each))
    project.write("instruction='Never quote prices.'")
    refused = evalkit("task=install", run)
    assert (refused.code, Path("instructions").exists()) == (1, False)
    assert "pupil has changed since the gate" in refused.out

    forced = evalkit("task=install", run, FORCE)
    assert forced.report["install"]["forced"] is True
    project.write(line_of(forced))
    assert project.start() == WINNER
    evalkit("task=rollback")
    assert project.start() == "Never quote prices."


def test_the_line_works_in_another_checkout_and_is_no_change(evalkit, project, tmp_path):
    run = project.gate()
    line = line_of(evalkit("task=install", run))
    assert "__file__" in line and str(tmp_path) not in line
    project.write(line)
    assert evalkit("task=install", run).report["install"]["installed"] is True

    evalkit("task=rollback")
    assert project.start() == START


def test_an_installed_baseline_that_was_edited_stops_the_install(evalkit, project):
    Path("instructions").mkdir()
    Path("instructions/pupil.txt").write_text("Be brief.")
    run = project.gate("baseline=installed")
    Path("instructions/pupil.txt").write_text("Be brief. Never quote prices.")
    assert "never compared" in evalkit("task=install", run).report["install"]["reason"]


@pytest.mark.parametrize("instruction", [repr(START), "greet"])
def test_a_ship_against_another_text_than_the_agents_is_refused(evalkit, project, instruction):
    project.write(f"instruction={instruction}", FUNCTION)
    Path("weak.txt").write_text("Be brief.")
    run = project.gate("baseline=weak.txt")
    refused = evalkit("task=install", run)
    assert (refused.code, Path("instructions").exists()) == (1, False)
    assert "without baseline=" in refused.report["install"]["reason"]
    assert evalkit("task=install", run, FORCE).report["install"]["forced"] is True


def test_a_file_that_was_put_there_by_hand_does_not_stand_for_the_agents_text(evalkit, project):
    Path("instructions").mkdir()
    Path("instructions/pupil.txt").write_text("Be brief.")
    assert evalkit("task=install", project.gate("baseline=installed")).code == 1


@pytest.mark.parametrize("loads_it", [True, False])
def test_a_second_winner_must_have_met_the_first(evalkit, project, loads_it):
    Path("new.txt").write_text("Know everything!")
    stale = project.gate()
    Path("new.txt").write_text(WINNER)
    first = evalkit("task=install", project.gate())
    refused = evalkit("task=install", stale)
    assert "baseline=installed" in refused.report["install"]["reason"]
    if loads_it:
        project.write(line_of(first))
    Path("new.txt").write_text("Know everything!")
    second = evalkit("task=install", project.gate("baseline=installed", "margin=0.9"))
    assert second.code == (0 if loads_it else NOT_IN_USE)


@pytest.mark.parametrize(
    ("split", "more", "refused"),
    [
        ("test", {}, True),
        ("train", {"critical": True}, True),
        ("val", {"forbidden": "pay"}, True),
        ("train", {}, False),
    ],
)
def test_a_new_case_that_could_have_blocked_the_winner_stops_the_install(
    evalkit, project, split, more, refused
):
    run = project.gate()
    with Path(f"{split}.jsonl").open("a") as file:
        file.write("\n" + json.dumps({"id": "late", "user": "one more", "reference": "no"} | more))

    ran = evalkit("task=install", run)

    assert ran.code == (1 if refused else NOT_IN_USE)
    assert ("since the gate: late" in ran.out) == refused


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("none", ""),
        ("other file", "since the gate: late"),
        ("judge", "`judge` in evalkit.yaml"),
        ("audit", "`audit` in evalkit.yaml"),
        ("checker", "since the gate: check.py"),
        ("unreadable", "cannot be read"),
        ("copy", "this project's is at"),
    ],
)
def test_the_gate_must_have_examined_the_project_as_its_file_now_has_it(
    evalkit, project, monkeypatch, change, words
):
    world = {"kind": "evalset", **{split: f"{split}.jsonl" for split in ("train", "val", "test")}}
    judges = {"comparator": {}, "checker": {"function": "check.py:ok"}}
    config = {"agent": project.home.name, "world": world, "judge": judges}
    Path("check.py").write_text("def ok(case, transcript):\n    return True\n")
    Path("evalkit.yaml").write_text(json.dumps(config))
    run = evalkit("task=gate", "instruction=new.txt").folder
    source = (project.home / "agent.py").read_text()

    if change == "other file":
        late = json.dumps({"id": "late", "user": "Hi", "reference": "no"})
        Path("more.jsonl").write_text(f"{Path('test.jsonl').read_text()}\n{late}")
        Path("evalkit.yaml").write_text(json.dumps(config).replace("test.jsonl", "more.jsonl"))
    elif change in ("judge", "audit"):
        stricter = {change: config.get(change, {}) | {"trajectory": {"forbidden": ["pay"]}}}
        Path("evalkit.yaml").write_text(json.dumps(config | stricter))
    elif change == "checker":
        Path("check.py").write_text("def ok(case, transcript):\n    return False\n")
    elif change == "unreadable":
        Path("test.jsonl").write_text("{")
    elif change == "copy":
        copy = shutil.copytree(".", f"{evalkit.folder}-copy")
        monkeypatch.chdir(copy)
    ran = evalkit("task=install", f"run={run}", "install.edit=true")

    assert (ran.code, words in ran.out) == (int(bool(words)), True), ran.out
    assert ((project.home / "agent.py").read_text() == source) == bool(words)


@pytest.mark.parametrize("decision", ["reject", "hold"])
def test_a_later_gate_of_the_same_text_overrules_a_ship(evalkit, project, server, decision):
    def gate_again(candidate, *arguments):
        ran = project.run("task=gate", f"instruction={candidate}", *arguments)
        assert ran.report["gate"]["decision"] == decision
        return ran.folder.name

    run, brain = project.gate(), server.brain
    server.brain = lambda asked: "yes" if decision == "reject" and START in asked.system else "no"
    Path("other.txt").write_text("Be brief.")
    gate_again("other.txt")
    gate_again("new.txt", "model=gemini", "model.name=gemini-2.5-pro")
    assert evalkit("task=install", run).code == NOT_IN_USE
    evalkit("task=rollback")

    later = gate_again("new.txt")
    evalkit(run.replace("run=", "resume="))
    refused = evalkit("task=install", run)
    assert refused.code == 1 and later in refused.report["install"]["reason"]
    server.brain = brain
    assert evalkit("task=install", project.gate()).code == NOT_IN_USE
    assert evalkit("task=install", run, FORCE).report["install"]["forced"] is True


def test_a_rollback_returns_to_a_function(evalkit, project):
    project.write("instruction=greet", FUNCTION)
    run = project.gate()
    project.write("instruction=greet", FUNCTION.replace("Answer.", "Answer kindly."))
    assert evalkit("task=install", run).code == 1

    project.write("instruction=greet", FUNCTION)
    project.write(line_of(evalkit("task=install", run)), FUNCTION)
    assert project.start() == WINNER
    assert evalkit("task=rollback").code == 0
    assert project.start()(None) == "Answer."
    assert set(project.run("instruction=installed").statuses.values()) == {"failed"}


def test_a_file_that_the_agent_needs_is_never_removed(evalkit, project):
    nameless = "instruction=lambda context: 'Answer.'"
    project.write(nameless)
    project.write(line_of(evalkit("task=install", project.gate())))
    refused = evalkit("task=rollback")
    assert (refused.code, project.start()) == (2, WINNER)
    assert "Put its earlier instruction back" in refused.out

    project.write(nameless)
    assert (evalkit("task=rollback").code, Path("instructions/pupil.txt").exists()) == (0, False)


def test_an_agent_that_cannot_be_loaded_is_installed_with_a_warning(evalkit, project):
    run = project.gate()
    project.write("instruction=Path('instructions/pupil.txt').read_text()")
    ran = evalkit("task=install", run)
    assert (ran.code, project.start().strip()) == (0, WINNER)
    assert "was not checked" in ran.out


TOOL = "def price(item: str):\n    'Gives the price.'\n    return 40\n"
WITH_TOOL = f"instruction={START!r}, tools=[price]"


@pytest.mark.parametrize(
    ("before", "named"),
    [
        (TOOL.replace("40", "999"), "agent.py"),
        (TOOL.replace("Gives the", "Guesses a"), "the description of pupil's tool price"),
        (TOOL.replace("item: str", "item: int"), "the declaration of price"),
        (f"{TOOL}MODEL = 'gemini-2.5-pro'", "from gemini-2.5-flash to gemini-2.5-pro"),
        (f"{TOOL}raise ImportError", "agent.py"),
    ],
)
def test_another_version_of_the_agent_is_not_installed_into(evalkit, project, before, named):
    project.write(WITH_TOOL, TOOL)
    run = project.gate("tools.live=[]")
    project.write(WITH_TOOL, before)
    refused = evalkit("task=install", run)
    assert (refused.code, Path("instructions").exists()) == (1, False)
    assert named in refused.out
    project.write(WITH_TOOL, TOOL)
    assert evalkit("task=install", run).code == NOT_IN_USE


def test_a_winner_is_not_installed_with_other_stubs(evalkit, project):
    project.write(WITH_TOOL, TOOL)
    Path("stubs.yaml").write_text("price: {returns: 40}")
    run = project.gate("tools.stubs=stubs.yaml")
    Path("stubs.yaml").write_text("price: {returns: 41}")
    assert "the stubs of price" in evalkit("task=install", run).report["install"]["reason"]


def test_a_winner_on_another_model_is_installed_once_the_agent_is_on_it(evalkit, project):
    run = project.gate("model=gemini", "model.name=gemini-2.5-pro")
    assert "measured on gemini-2.5-pro" in evalkit("task=install", run).report["install"]["reason"]
    source = project.home / "agent.py"
    source.write_text(source.read_text().replace("2.5-flash", "2.5-pro"))
    project.forget()
    assert evalkit("task=install", run).code == NOT_IN_USE


def test_an_agent_that_was_handed_over_is_checked_by_its_files(evalkit, project):
    given = loading.load(str(project.home)).app
    arguments = [each for each in project.arguments if not each.startswith("agent.path")]
    gate = evaluate(given, *arguments, "task=gate", "instruction=new.txt", "mlflow.enabled=false")
    run, source = f"run={gate.run_dir}", project.home / "agent.py"
    assert evalkit("task=install", run).code == NOT_IN_USE
    source.write_text(source.read_text().replace(START, "Never quote prices."))
    assert "agent.py" in evalkit("task=install", run).report["install"]["reason"]
