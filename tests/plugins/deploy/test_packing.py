"""A bundle holds what the agent needs to run. The exam stays at home."""

import shutil
from pathlib import Path

import duckdb
import openpyxl
import pytest

from evalkit_plugins.deploy.serving import serve
from support.command import ROOT
from support.own import source, write

RECORD = ("cache=true", "tools.cache=true", "cache_dir=evals/recording")
TABLE = "id,question,answer\na,Hi,Hello.\n"
READS_DATA = """
    from pathlib import Path
    HERE = Path(__file__).parent

    def look_up(language: str) -> list:
        rates = (HERE / "rates.csv").read_text()
        words = (HERE / "words" / f"{language}.json").read_text()
        return [rates, words, *sorted(each.name for each in (HERE / "data").rglob("*.*"))]

    root_agent = llm("root", tools=[look_up])
"""
DATA = {"rates.csv": "1", "words/fr.json": "2", "data/a.bin": "", "data/more/b.json": ""}


def list_bundled(ran, under="source"):
    assert ran.code == 0, ran.out
    [home] = Path(ran.report["bundle"]["out"], under).glob("[!e]*" if under == "vendor" else "*")
    return {path.relative_to(home).as_posix() for path in home.rglob("*") if path.is_file()}


def test_an_agent_at_the_top_of_its_project_goes_alone(evalkit, server, monkeypatch):
    project = shutil.copytree(ROOT / "examples/support", evalkit.folder / "support")
    monkeypatch.chdir(project)
    (project / ".gitignore").unlink()
    evalkit("task=init")
    evalkit(*RECORD, "runs_dir=earlier", "report.junit=junit.xml")
    beside = ("drafts.csv", "labels.csv", "rows.jsonl", "backend.log", "evals/answers.py")
    write(project, dict.fromkeys((*beside, "tests/test_agent.py", "workbench/support.txt"), "x"))

    ran = evalkit("task=bundle")

    assert list(project.glob("evals/recording/??/*.json"))
    assert list_bundled(ran) == {"__init__.py", "agent.py"}
    assert "Left out: evals (the agent's code does not name it)" in ran.out


@pytest.mark.parametrize(("path", "under"), [("bot", "source"), ("bot.agent:root_agent", "vendor")])
def test_the_data_that_the_code_names_goes_with_it(evalkit, path, under):
    files = {"agent.py": source(READS_DATA), "__init__.py": ""} | DATA
    write(evalkit.folder / "bot", files | {"cases.csv": TABLE, "words/notes.md": ""})

    ran = evalkit("task=bundle", f"agent.path={path}", "bundle.out=live")

    assert list_bundled(ran, under) == files.keys()


def test_a_bundled_tool_reads_its_data(evalkit):
    write(evalkit.folder / "bot", {"agent.py": source(READS_DATA)} | DATA)
    evalkit("task=bundle", "agent.path=bot", "bundle.out=live")
    shutil.rmtree("bot")

    [look_up] = serve(evalkit.folder / "live").root_agent.tools

    assert look_up("fr") == ["1", "2", "a.bin", "b.json"]


def test_the_exam_stays_even_in_a_folder_that_the_code_reads(evalkit, server):
    exam = {"data/cases.csv": TABLE, "data/stubs.yaml": "look_up: {returns: 1}"}
    write(evalkit.folder / "bot", {"agent.py": source(READS_DATA)} | DATA | exam)
    project = ("world=evalset", "agent.path=bot", "world.path='bot/data/cases.csv:a'")
    project += ("tools.stubs=bot/data/stubs.yaml",)
    evalkit(*project, "judge=comparator", "cache=true", "cache_dir=bot/data/replies")
    evalkit(*project, "judge=comparator", "runs_dir=bot/data/earlier")

    ran = evalkit("task=bundle", *project, "bundle.out=live")

    assert list_bundled(ran) == {"agent.py", *DATA}
    assert "bot/data/replies (a recording)" in ran.out


def test_an_agent_whose_folder_is_also_its_exam_keeps_its_code(evalkit):
    shop = ROOT / "examples/shop"

    ran = evalkit("task=bundle", "world=evalset", f"world.path={shop}", f"agent.path={shop}")

    assert list_bundled(ran) == {"__init__.py", "agent.py"}


def test_code_that_the_agent_imports_goes_even_from_the_exams_folder(evalkit):
    files = {"agent.py": source("from .evals import shared\nroot_agent = llm('root')")}
    files |= {"evals/shared.py": ""}
    write(evalkit.folder / "bot", files | {"evals/cases.csv": TABLE, "evals/check.py": ""})

    ran = evalkit("task=bundle", "world=evalset", "world.path=bot/evals", "agent.path=bot")

    assert list_bundled(ran) == files.keys()


def test_a_yaml_agent_takes_its_sub_agents_tools_and_their_folders(evalkit):
    head = "model: gemini-2.5-flash\ninstruction: Help.\n"
    files = {
        "root_agent.yaml": f"name: root\n{head}sub_agents:\n  - config_path: team/clerk.yaml\n",
        "team/clerk.yaml": f"name: clerk\n{head}tools:\n  - name: yamlbot.tools.list_skills\n",
        "tools.py": "import os\ndef list_skills() -> list:\n"
        "    return os.listdir(os.path.join(os.path.dirname(__file__), 'skills'))\n",
        "skills/refund/SKILL.md": "",
        "skills/refund/scripts/pay.py": "",
    }
    write(evalkit.folder / "yamlbot", files | {"stubs.yaml": "list_skills: {returns: []}"})

    assert list_bundled(evalkit("task=bundle", "agent.path=yamlbot")) == files.keys()


def test_data_outside_the_agents_folder_is_named_as_left_out(evalkit):
    agent = source("RATES = '../shared/rates.csv'\nroot_agent = llm('root')")
    write(evalkit.folder, {"bot/agent.py": agent, "shared/rates.csv": "1"})

    ran = evalkit("task=bundle", "agent.path=bot")

    assert "Left out: shared/rates.csv (not in the agent's folder" in ran.out


def test_include_adds_what_the_code_does_not_name(evalkit):
    files = {"agent.py": source(), "faq.csv": TABLE, "menus/a.pdf": "", "maps/x/b.png": ""}
    write(evalkit.folder / "bot", files | {"menus/c.doc": "", "maps/.env": "", "maps/a.pem": ""})
    bundle = ("task=bundle", "world=evalset", "world.path=bot/faq.csv", "agent.path=bot")

    ran = evalkit(*bundle, "bundle.include=[faq.csv,menus/*.pdf,maps]")
    assert list_bundled(ran) == files.keys()
    assert list_bundled(evalkit(*bundle)) == {"agent.py"}

    for wrong in ("mnus", "..", "/", "''"):
        refused = evalkit(*bundle, f"bundle.include={wrong}")
        assert (refused.code, "bundle.include" in refused.out) == (2, True), wrong


OTHER_EXAMS = {
    "test.csv": TABLE,
    "titled.csv": "Held out\n\nID;Message;Must mention\na;Hi;Hello\n",
    "faulty.tsv": "id\tquestion\tanswer\na\t\tHello\na\tHi\n",
    "unicode.txt": "question\tanswer\nHi\tHello\n",
    "rows.jsonl": '{"inputs": {"question": "Hi"}, "expectations": {}}\n',
    "rows.yaml": "- {prompt: Hi}",
    "promptfoo.yaml": "- {vars: {topic: Hi}}",
    "held.json": '{"evalCases": []}',
    "legacy.json": '[{"name": "a", "data": [{"query": "Hi"}]}]',
    "tools_ci.yaml": "look_up: [{when: {language: fr}, raises: down}, {returns: 1}]",
}
LOOKALIKES = {
    "orders.csv": "id,user,message,total\n1,Ann,Question,3\n",
    "prompt.txt": "Question\nquestion, answer\n",
    "settings.yaml": "{prompt: Help., answer: short}",
    "policy.json": '{"shoes": {"returns": "30 days", "shipping": "free"}}',
    "broken.json": "{",
    "broken.xlsx": "",
}


def test_what_reads_as_an_exam_stays_though_no_config_names_it(evalkit, server):
    data = evalkit.folder / "bot/data"
    write(data.parent, {"agent.py": source(READS_DATA)})
    write(data, OTHER_EXAMS | LOOKALIKES)
    book = openpyxl.Workbook()
    for title in ("val", "test"):
        book.create_sheet(title).append(["question", "answer"])
    book.save(data / "both.xlsx")
    duckdb.sql("SELECT 'Hi' AS question").write_parquet(str(data / "rows.parquet"))
    reports = ("report.json=bot/data/last.json", "report.junit=bot/data/last.xml")
    evalkit("world=dinner", "judge=checker", "cases=[p1]", *reports)
    needed = {"agent.py", *(f"data/{name}" for name in LOOKALIKES)}

    ran = evalkit("task=bundle", "agent.path=bot")

    assert list_bundled(ran) == needed
    for name in (*OTHER_EXAMS, "both.xlsx", "rows.parquet", "last.json", "last.xml"):
        assert f"Left out: bot/data/{name} (reads as " in ran.out
    named = evalkit("task=bundle", "agent.path=bot", "bundle.include=[data,data/test.csv]")
    assert list_bundled(named) == {*needed, "data/test.csv"}
