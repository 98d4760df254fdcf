"""The edit that puts a winner into the agent's own files, and its way back."""

import json
import random
import runpy
import sys
from pathlib import Path

import pytest
import yaml

from evalkit.adk.agents import loading
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.store.install_path import Place
from evalkit.tasks.install import code_edits
from support.school import START, School

EDIT = "install.edit=true"
WINNER = f"{START}\nKnow everything."

TEAM = '''\
from pathlib import Path
from google.adk.tools.agent_tool import AgentTool
from .prompts import BILLING

def refund(order: str):
    """Pays back."""

def find(order: str):
    return order

billing = Agent(name="billing", model=MODEL, instruction=BILLING, tools=[refund])
returns = Agent(
    name="returns",
    model=MODEL,
    instruction=(Path(__file__).parent / "texts/returns.md").read_text(),
    description="Takes returns.",  # shown to the root
)
twin = Agent(name="twin", model=MODEL, instruction=BILLING, static_instruction="Be calm.")
root_agent = Agent(
    name="pupil",
    model=MODEL,
    instruction="Answer the question.",
    tools=[find, refund, AgentTool(twin)],
    sub_agents=[billing, returns],
)
'''


class Project(School):
    def read_texts(self):
        """As a new process, such as `adk web`, would have them."""
        self.forget()
        return AgentUnderTest(loading.load(str(self.home)).app).list_texts()

    def forget(self):
        for name in [name for name in sys.modules if name.startswith(self.home.name)]:
            del sys.modules[name]

    def read_files(self):
        files = (each for each in self.home.rglob("*.*") if each.suffix != ".pyc")
        return {path: path.read_bytes() for path in files}

    def gate(self, **others):
        self.forget()
        Path("new").mkdir(exist_ok=True)
        for name, text in ({"pupil": WINNER} | others).items():
            Path(f"new/{name}.txt").write_text(text)
        ran = self.run("task=gate", "instruction=new")
        assert ran.code == 0, ran.out
        return f"run={ran.folder}"


@pytest.fixture
def project(evalkit, server):
    project = Project(evalkit, server)
    yield project
    project.forget()


def test_it_is_shown_then_made_on_request_and_one_rollback_undoes_all(evalkit, project):
    before, run = project.read_files(), project.gate()

    shown = evalkit("task=install", run)
    assert (shown.code, shown.report["install"]["installed"]) == (3, False)
    assert "Installed" not in shown.out and EDIT in shown.out and "\n+root_agent" in shown.out
    assert project.read_files() == before

    made = evalkit("task=install", run, EDIT)
    assert (made.code, project.read_texts()["pupil"]) == (0, WINNER), made.out
    assert made.report["install"]["code_edit"] == shown.report["install"]["code_edit"] | {
        "made": True
    }
    assert evalkit("task=install", run).code == 0
    assert not list(Path("instructions").glob("*.txt"))
    assert set(project.run("instruction=installed").statuses.values()) == {"passed"}

    assert evalkit("task=rollback").code == 0
    assert project.read_files() == before and not list(Path("instructions").glob("*.txt"))
    assert evalkit("task=rollback").code == 2


@pytest.mark.oldest_adk
def test_every_kind_of_text_is_edited_where_it_is_written(evalkit, project):
    project.agent(TEAM)
    (project.home / "prompts.py").write_text('BILLING = """\nHelp with bills.\n"""\n')
    (project.home / "texts").mkdir()
    (project.home / "texts/returns.md").write_bytes(b"Take it back.\r\nBe kind.\r\n")
    new = {
        "billing": "Help with bills, and only bills.",
        "billing.description": "For bills.",
        "returns": "Take it back.\nBe firm.",
        "returns.description": 'Takes "returns".',
        "twin.static_instruction": "Be very calm.",
        "pupil.tools.refund": "Pays back.\n\nAsk first.",
        "pupil.tools.find": "Finds an order.",
        "pupil.tools.twin": "A second opinion.",
    }
    files, texts = project.read_files(), project.read_texts()

    ran = evalkit("task=install", project.gate(**new), EDIT)

    assert ran.code == 0, ran.out
    same = {
        "billing.tools.refund": new["pupil.tools.refund"],
        "twin.description": "A second opinion.",
    }
    expected = texts | new | same | {"pupil": WINNER, "returns": f"{new['returns']}\n"}
    assert project.read_texts() == expected
    assert (project.home / "texts/returns.md").read_bytes() == b"Take it back.\r\nBe firm.\r\n"
    assert "# shown to the root" in (project.home / "agent.py").read_text()
    assert (evalkit("task=rollback").code, project.read_files()) == (0, files)


@pytest.mark.parametrize(
    ("argument", "imported", "is_shared"),
    [
        ("global_instruction=prompts.TEXT", "from . import prompts", True),
        ("", "from HOME import prompts", True),
        ("", "from . import prompts", False),
    ],
    ids=["by a global instruction", "by another app", "by name only"],
)
def test_a_constant_that_gives_an_unexamined_text_stays(
    evalkit, project, argument, imported, is_shared
):
    project.agent(
        "from . import prompts\n"
        f"root_agent = Agent(name='pupil', model=MODEL, instruction=prompts.TEXT, {argument})"
    )
    (prompts := project.home / "prompts.py").write_text(before := f"TEXT = {START!r}\n")
    Path("other").mkdir()
    Path("other/agent.py").write_text(
        f"{imported.replace('HOME', project.home.name)}\nAgent(instruction=prompts.TEXT)\n"
    )

    assert evalkit("task=install", project.gate(), EDIT).code == 0

    assert project.read_texts()["pupil"] == WINNER
    assert (prompts.read_text() == before) == is_shared


@pytest.mark.parametrize(
    "holder",
    [
        "root_agent.global_instruction = TEXT",
        "from google.adk.apps import App\n"
        "from google.adk.plugins.global_instruction_plugin import GlobalInstructionPlugin\n"
        "app = App(name='pupil', root_agent=root_agent, plugins=[GlobalInstructionPlugin(TEXT)])",
    ],
    ids=["an agent", "a plugin"],
)
def test_an_edit_that_changes_a_global_instruction_is_taken_back(evalkit, project, holder):
    project.agent(
        "from pathlib import Path\n"
        "TEXT = (Path(__file__).parent / 'prompt.md').read_text()\n"
        f"root_agent = Agent(name='pupil', model=MODEL, instruction=TEXT)\n{holder}"
    )
    (prompt := project.home / "prompt.md").write_text(START)

    ran = evalkit("task=install", project.gate(), EDIT)

    assert (ran.code, prompt.read_text()) == (3, START)
    assert "a global instruction" in " ".join(ran.out.split())


def test_a_yaml_agent_keeps_its_comments(evalkit, project):
    for each in ("agent.py", "__init__.py"):
        (project.home / each).unlink()
    model = "model: gemini-2.5-flash"
    root = f"# Ours.\nname: pupil\n{model}\ninstruction: {START}\nsub_agents:\n"
    (project.home / "root_agent.yaml").write_text(f"{root}  - config_path: aide.yaml\n")
    (aide := project.home / "aide.yaml").write_text(
        f"name: aide\ninstruction: |\n  Help.\n\n{model}\n"
    )

    run = project.gate(**{"aide": "Help.\nAlways.", "aide.description": "For: help"})

    assert evalkit("task=install", run, EDIT).code == 0
    assert project.read_texts()["pupil"] == WINNER
    assert (project.home / "root_agent.yaml").read_text().startswith("# Ours.\n")
    assert aide.read_text() == (
        f"name: aide\ndescription: 'For: help'\ninstruction: |\n  Help.\n  Always.\n\n{model}\n"
    )


@pytest.mark.parametrize(
    ("aide", "said"),
    [
        ("instruction='help out.'.capitalize()", "No safe edit was found"),
        ("instruction='Help out.'.format()", "tried and taken back"),
    ],
)
def test_where_one_text_has_no_safe_edit_no_file_is_changed(evalkit, project, aide, said):
    project.agent(
        f"aide = Agent(name='aide', model=MODEL, {aide})\n"
        f"root_agent = Agent(name='pupil', model=MODEL, instruction={START!r}, sub_agents=[aide])"
    )
    before = project.read_files()

    ran = evalkit("task=install", project.gate(aide="Help out, as in {'a': 1}."), EDIT)

    assert (ran.code, project.read_files()) == (3, before)
    assert said in ran.out and "instruction=(Path(__file__)" in ran.out


def test_a_rollback_keeps_later_edits_and_refuses_to_lose_one(evalkit, project):
    source, run = project.home / "agent.py", project.gate()
    before = source.read_text()
    evalkit("task=install", run, EDIT)
    installed = source.read_text()

    source.write_text(mine := installed.replace("Know everything", "Know a lot"))
    refused = evalkit("task=rollback")
    assert (refused.code, source.read_text()) == (2, mine)
    assert "edited since" in refused.out

    source.write_text(f"# Mine.\n{installed}LATER = 1\n")
    assert evalkit("task=rollback").code == 0
    assert source.read_text() == f"# Mine.\n{before}LATER = 1\n"

    source.write_text(before)
    project.forget()
    evalkit("task=install", run, EDIT)
    source.write_text(mine)
    assert (evalkit("task=rollback", "install.force=true").code, source.read_text()) == (0, mine)


def test_a_winner_that_was_pasted_in_is_seen_and_a_rollback_says_that_it_stays(evalkit, project):
    project.agent(
        f"TEXT = {START!r}\nroot_agent = Agent(name='pupil', model=MODEL, instruction=TEXT)"
    )
    source, run = project.home / "agent.py", project.gate()
    assert evalkit("task=install", run).code == 3
    source.write_text(source.read_text().replace(repr(START), repr(WINNER)))
    project.forget()

    assert evalkit("task=install", run).code == 0
    ran = evalkit("task=rollback")
    assert ran.code == 3 and "still has the winner" in ran.out


def rewrite(path, source, old, new):
    path.write_text(source, "utf-8")
    edit = code_edits.plan({"a": new}, {"a": old}, [path], Place(path.parent / "instructions"))
    if edit.is_whole:
        path.write_bytes(edit.files[path.resolve()][1])
    return edit


PYTHON = {
    "one line": 'TEXT = "Sell the goods of our shop. Smile."',
    "adjacent": "TEXT = (\n    \"Sell the goods \"  # é\n    'of our shop. Smile.'\n)",
    "a block": 'TEXT = """\\\nSell the goods \\\nof our shop. Smile.\n"""',
    "raw": "é = 1; TEXT = r'''Sell the goods of our shop. Smile.'''",
    "dedented": 'import textwrap as t\nTEXT = t.dedent("""\n    Sell it.\n    """)',
    "dedented, with a list": (
        'import textwrap as t\nTEXT = t.dedent("""\\\n    Sell:\n      - it.\n    """)'
    ),
    "dedented in vain": 'import textwrap as t\nTEXT = t.dedent("""Sell\n    it.""")',
    "beside a tool's f-string": 'TEXT = "Rule: sell."\ndef f(a, b): return f"{a}: {b}"',
    "a sum": 'BASE = "Hello. "\nTEXT = BASE + "Sell the goods of our shop."',
    "an f-string": 'SHOP = "Acme"\nTEXT = f"Sell {{all}} the goods of {SHOP}, and smile."',
    "an f-block": 'SHOP = "Acme"\nTEXT = f"""\nSell the goods of {SHOP!s},\nand smile.\n"""',
    "a template": 'T = "Sell {{all}} the goods of {SHOP}, smiling."\nTEXT = T.format(SHOP="Acme")',
    "a docstring": 'def f():\n    """Sell."""\nimport inspect\nTEXT = inspect.getdoc(f)',
}
PIECES = [
    "word ",
    "long " * 25,
    "\n",
    "\n\n",
    "  x",
    '"',
    '"""',
    "'''",
    "\\",
    "\\n",
    "{x}",
    "é",
    "#: ",
]


def make_endings(count):
    chance = random.Random(0)
    return [
        "".join(chance.choices(PIECES, k=chance.randint(1, 8))).rstrip() + "." * (n % 2)
        for n in range(count)
    ]


@pytest.mark.parametrize("source", PYTHON.values(), ids=PYTHON)
def test_any_text_comes_back_from_any_literal(tmp_path, source):
    (path := tmp_path / "agent.py").write_text(source, "utf-8")
    old = runpy.run_path(str(path))["TEXT"].strip()
    name = "a.tools.f" if "getdoc" in source else "a"
    for new in (old + each for each in make_endings(60) if each):
        path.write_text(source, "utf-8")
        edit = code_edits.plan({name: new}, {name: old}, [path], Place(tmp_path / "instructions"))
        path.write_bytes(edit.files[path.resolve()][1])
        assert runpy.run_path(str(path))["TEXT"].strip() == new
        assert all(kept in path.read_text("utf-8") for kept in ("# é", "{SHOP") if kept in source)


@pytest.mark.parametrize(
    "scalar", ["Sell.", "'Sell.' # why", '"Sell."', "|\n    Sell.", ">-\n    Sell."]
)
def test_any_text_comes_back_from_any_scalar(tmp_path, scalar):
    path = tmp_path / "agent.yaml"
    for new in (f"Sell.{each}" for each in make_endings(40) if each):
        rewrite(path, f"name: a\ninstruction: {scalar}\nmodel: m\n", "Sell.", new)
        found = yaml.safe_load(path.read_text("utf-8"))
        assert (found["instruction"].strip(), found["model"]) == (new, "m")


def test_the_diff_touches_only_the_lines_that_change(tmp_path):
    lines = ["You sell the goods of our shop, ", "and you are brief.\n", "- Smile.\n", "- Wave."]
    source = "".join(["TEXT = (\n", *(f"    {json.dumps(each)}\n" for each in lines), ")\n"])
    old = "".join(lines)

    edit = rewrite(tmp_path / "agent.py", source, old, old.replace("Smile", "Grin"))

    changed = [each for each in edit.diff.splitlines()[2:] if each[0] in "+-"]
    assert changed == ['-    "- Smile.\\n"', '+    "- Grin.\\n"']


def test_a_value_for_a_template_does_not_take_the_new_rule(tmp_path):
    source = 'Agent(name="a", instruction=load("shop.j2").render(shop="Acme"))'
    edit = rewrite(tmp_path / "agent.py", source, "Serve Acme.", "Serve Acme. Smile.")
    assert edit.unplaced == ["a"]


def test_a_value_that_the_code_works_out_is_never_frozen(tmp_path):
    source, old = (
        'TEXT = f"Serve the shop. Today is {today()}."',
        "Serve the shop. Today is Monday.",
    )
    assert rewrite(tmp_path / "agent.py", source, old, "Serve the shop, always.").unplaced == ["a"]
