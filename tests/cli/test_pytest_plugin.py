import subprocess
import sys
import threading
from xml.etree import ElementTree

import pytest

from support.own import case, evalset, source, write
from support.server import Status

SUITE = """
import pytest

@pytest.mark.evalkit("bot", "mlflow.enabled=false", evalset="exam.json", limits={"retries": 0})
def test_bot(evalkit_attempts):
    assert evalkit_attempts[0].case.id != "picky"
"""
CASES = [
    case("fine"),
    case("picky"),
    case("wrong é", reference="Farewell."),
    case("down", "down"),
    case("bare", reference=None),
]
OUTCOMES = {
    "fine": None,
    "picky": "failure",
    "wrong \\xe9": "failure",
    "down": "error",
    "bare": "skipped",
}
# To rewrite asserts, pytest would list the files of every installed package at each start.
OPTIONS = ["--junitxml=out.xml", "--import-mode=importlib", "-pno:cacheprovider", "--assert=plain"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, server):
    monkeypatch.chdir(tmp_path)
    files = {"bot/agent.py": source(), "exam.json": evalset(*CASES), "test_bot.py": SUITE}
    write(tmp_path, files | {"pytest.ini": ""})
    server.brain = lambda request: Status(500) if request.text == "down" else "Hello."
    yield tmp_path
    sys.modules.pop("test_bot", None)


def results():
    """Each test's failure, error or skip, by its case."""
    tests = ElementTree.parse("out.xml").iter("testcase")
    return {
        test.get("name").partition("[")[2][:-1]: next(
            (child for child in test if child.tag != "properties"), None
        )
        for test in tests
    }


def outcomes():
    return {name: getattr(found, "tag", None) for name, found in results().items()}


def test_each_case_is_a_test_in_one_concurrent_run(folder, server, capsys):
    together, think = threading.Barrier(4, timeout=60), server.brain
    server.brain = lambda request: (together.wait(), think(request))[1]
    pytest.main(OPTIONS)
    assert outcomes() == OUTCOMES
    assert "reference: " in results()["wrong \\xe9"].text
    assert "500" in results()["down"].text
    [run] = folder.glob("runs/*/results.jsonl")
    assert f"evalkit run: {run.parent}" in capsys.readouterr().out


def test_the_marker_takes_tags_and_marks_a_critical_failure(folder):
    critical = case("refund", reference="No.", evalkit={"tags": ["billing"], "critical": True})
    suite = SUITE.replace("limits=", "tags='billing', fail_under=0, limits=")
    write(folder, {"exam.json": evalset(critical, *CASES), "test_bot.py": suite})
    assert pytest.main(OPTIONS) == 1
    assert outcomes() == {"refund": "failure"}
    assert results()["refund"].text.startswith("Critical case.")


def test_an_unchecked_expectation_is_a_warning_and_fails_a_critical_case(folder, capsys):
    ban = {"assert": {"not_contains": ["Hello"]}}
    cases = case("plain", evalkit=ban), case("vital", "Ho", evalkit=ban | {"critical": True})
    suite = SUITE.replace("limits=", "judge='comparator', limits=")
    write(folder, {"exam.json": evalset(*cases), "test_bot.py": suite})

    assert pytest.main(OPTIONS) == 1

    assert outcomes() == {"plain": None, "vital": "failure"}
    assert "unchecked: " in results()["vital"].text
    warnings = capsys.readouterr().out.partition("warnings summary")[2]
    assert "no chosen judge reads them: assertions in 2 cases" in warnings


def test_the_marker_reads_a_project_file(folder):
    project = "agent: ../bot\nevalset: ../exam.json\ncases: fine\nmlflow: {enabled: false}"
    suite = "import pytest\n@pytest.mark.evalkit(config='ci/exam.yaml')\ndef test_bot(): ..."
    write(folder, {"ci/exam.yaml": project, "test_bot.py": suite})
    assert pytest.main(OPTIONS) == 0
    assert outcomes() == {"fine": None}


@pytest.mark.parametrize(("name", "calls"), [("fine", 1), ("bare", 0)])
def test_only_selected_cases_are_run(server, name, calls):
    assert pytest.main([*OPTIONS, "-k", name]) == 0
    assert (outcomes(), len(server.requests)) == ({name: OUTCOMES[name]}, calls)


def test_a_test_needs_no_body_and_a_cut_run_is_no_pass(folder):
    suite = SUITE.replace('"retries": 0', '"calls": 1').partition("def ")[0] + "def test_bot(): ..."
    write(folder, {"test_bot.py": suite})
    pytest.main([*OPTIONS, "-k", "fine or picky"])
    assert outcomes() == {"fine": None, "picky": "error"}


def test_the_tests_own_fixtures_come_before_the_run(folder, monkeypatch, server):
    monkeypatch.delenv("GOOGLE_API_KEY")
    fixture = (
        "@pytest.fixture\n"
        f"def key(monkeypatch): monkeypatch.setenv('GOOGLE_API_KEY', {server.key!r})"
    )
    write(folder, {"test_bot.py": SUITE.replace("attempts):", "attempts, key):") + fixture})
    assert pytest.main([*OPTIONS, "-k", "fine"]) == 0


def test_bad_input_is_an_error_with_its_message(folder, capsys):
    write(folder, {"bot/agent.py": "import absent_lib"})
    pytest.main(OPTIONS)
    assert set(outcomes().values()) == {"error"}
    assert "absent_lib" in results()["fine"].text
    write(folder, {"exam.json": "{"})
    capsys.readouterr()
    assert pytest.main(OPTIONS) == pytest.ExitCode.INTERRUPTED
    assert "exam.json" in (out := capsys.readouterr().out)
    assert "Traceback" not in out


@pytest.mark.slow
def test_xdist_workers_share_one_run(folder, server):
    line = [sys.executable, "-m", "pytest", *OPTIONS, "-n", "2", "--basetemp=temp"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert outcomes() == OUTCOMES, done.stdout
    assert (len(server.requests), done.stdout.count("evalkit run: ")) == (4, 1)


def test_other_suites_import_nothing_but_the_plugin(folder):
    heavy = ("evalkit", "google.adk", "pydantic", "mlflow", "rich", "filelock")
    suite = (
        "import sys\n"
        "def test_light():\n"
        f"    loaded = {{name for name in sys.modules if name.startswith({heavy})}}\n"
        "    assert loaded == {'evalkit', 'evalkit.pytest_plugin'}\n"
    )
    write(folder, {"test_bot.py": suite})
    done = subprocess.run([sys.executable, "-m", "pytest"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
