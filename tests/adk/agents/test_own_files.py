"""Which files are an agent's own: what its code imports or names, wherever that lies."""

import sys
from pathlib import Path

import pytest

from evalkit.adk.agents import importing, loading
from evalkit.adk.agents.own_files import list_own_files

HEAD = (
    "from pathlib import Path\nfrom google.adk.agents import Agent\nHERE = Path(__file__).parent\n"
)
ROOT = "\nroot_agent = Agent(name='shop', model='gemini-2.5-flash')\n"
LATE = "import sys\ndef f():\n    sys.path.insert(0, {})\n    import helper"
STORE = """
def load(path): return open(path).read()
def save(path): open(path, "w")
class Store:
    def __init__(self, path): self._file = path
    def keep(self): self._file.write_text("")
"""
BESIDE = [
    *("README.md", "notes.txt", "cases.csv", "evalkit.yaml", "stubs.yaml", "script.py"),
    *("evals/judge.py", "tests/test_shop.py", "runs/one/run.json", "runs/one/winner/shop.txt"),
    *("env/pyvenv.cfg", "env/lib/site.py", "env/lib/help.md", "data/orders.json", "../other.py"),
]


@pytest.fixture
def make(tmp_path):
    folder = tmp_path / "project" / "shop"

    def make(code, files):
        for name, text in (dict.fromkeys(BESIDE, "") | {"agent.py": code} | files).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return loading.load(str(folder))

    yield make
    importing.forget_folder(folder)
    importing.forget_folder(folder.parent)


@pytest.mark.parametrize(
    ("code", "files"),
    [
        ("", {}),
        ("from .tools.price import *", {"tools/price.py": "from .. import tax", "tax.py": ""}),
        (
            "def f():\n    from shop.tools import late",
            {"tools/__init__.py": "", "tools/late.py": ""},
        ),
        ("import stock", {"../stock.py": "import common.db", "../common/db.py": ""}),
        ("(HERE / 'texts' / 'a.md').read_text()", {"texts/a.md": ""}),
        ("T = HERE / 'texts'\nf = lambda n: T / f'{n}.md'", {"texts/a.md": "", "texts/b/c.j2": ""}),
        ("f = lambda: open('policy.txt').read()", {"policy.txt": ""}),
        ("f = lambda: HERE.parent / 'shared' / 'tone.md'", {"../shared/tone.md": ""}),
        ("list(HERE.rglob('*.md'))", {"deep/er/a.md": ""}),
        ("", {"prompts/a.md": "", "prompts/more/b.txt": "", "prompt.json": ""}),
        ("ARGS = [str(HERE / 'server.py')]", {"server.py": "import stock", "../stock.py": ""}),
        ("ARGS = ['-m', 'shop.server']", {"server.py": ""}),
        ("import importlib\nf = lambda n: importlib.import_module(f'shop.t.{n}')", {"t/a.py": ""}),
        ("f = lambda: (HERE / 'data' / 'orders.json').read_text()", {"data/orders.json": ""}),
        ("f = lambda: open('rules.toml'), HERE / 'a.html'", {"rules.toml": "", "a.html": ""}),
        ("f = lambda: FileSystemLoader(HERE / 'pages')", {"pages/a.html": ""}),
        (
            LATE.format("str(HERE.parent / 'lib')"),
            {"../lib/helper.py": "import tax", "../lib/tax.py": ""},
        ),
        (LATE.format("'lib'"), {"lib/helper/__init__.py": ""}),
        (LATE.format("str(HERE.parent.parent)"), {"../../helper.py": ""}),
        ("LOG = HERE / 'notes.txt'\nf = lambda: LOG.open('a')", {}),
        ("f = lambda: open('notes.txt', mode='w')", {}),
        ("f = lambda: Path(__file__).with_name('notes.txt').write_text('x')", {}),
        ("f = lambda x: {'runs': ', '.join(x), 'name': f'{x}.txt', 'half': x / 2}", {}),
    ],
)
def test_the_files_are_those_that_the_code_reaches(make, code, files):
    assert set(list_own_files(make(HEAD + code + ROOT, files))) == {
        "agent.py",
        *map(as_imported, files),
    }


def as_imported(name):
    return name.replace("../lib/", "../").replace("../../", "../")


@pytest.mark.parametrize(
    "code",
    [
        "from .store import save\nf = lambda: save(STATE)",
        "from .store import save\nf = lambda: save(path=str(STATE))",
        "from .store import Store\nS = Store(STATE)",
        "def f():\n    path = STATE\n    path.write_text('')\ndef g():\n    path = RULES",
        "def where(): return HERE / 'state.json'\nf = lambda: where().open('r+')",
        "import os\nf = lambda tmp: os.replace(tmp, STATE)",
        "f = lambda table: table.to_json(STATE)",
        "import sqlite3\nf = lambda: sqlite3.connect(STATE)",
        "import logging\nf = lambda: logging.basicConfig(filename='state.json')",
    ],
)
def test_a_file_that_the_code_may_write_is_no_part_of_it(make, code):
    named = "from .store import load\n"
    named += "STATE = HERE / 'state.json'\nRULES = HERE / 'rules.json'\nload(RULES)\n"
    agent = make(
        HEAD + named + code + ROOT, {"store.py": STORE, "state.json": "", "rules.json": ""}
    )
    assert set(list_own_files(agent)) == {"agent.py", "store.py", "rules.json"}


def test_what_differs_between_checkouts_or_runs_is_only_data(make):
    names = ["a.db", "a.log", "credentials.json", "dump.csv", "a.evalset.json", "orders"]
    files = dict.fromkeys(names, "") | {"orders": "SQLite format 3", ".gitignore": "dump.*"}
    code = f"FILES = {names}, HERE / 'orders', HERE / 'out'\nf = lambda: (HERE / 'out').mkdir()"
    agent = make(HEAD + code + ROOT, files | {"out/a.json": ""})
    assert set(list_own_files(agent)) == {"agent.py"}
    assert set(list_own_files(agent, data=True)) == {"agent.py", "out/a.json", *names}


def test_the_exams_files_are_not_the_agents_even_where_a_pattern_fits(make):
    agent = make(HEAD + "list(HERE.glob('*.yaml'))" + ROOT, {"tone.yaml": ""})
    avoid = [agent.folder / "stubs.yaml", agent.folder]
    assert set(list_own_files(agent, avoid)) == {"agent.py", "tone.yaml"}


def test_an_agent_in_yaml_has_its_sub_agents_and_tools(make):
    config = "name: {}\nmodel: gemini-2.5-flash\ninstruction: Help.\n"
    files = {
        "root_agent.yaml": config.format("shop") + "sub_agents:\n  - config_path: sub/b.yaml\n",
        "sub/b.yaml": config.format("b") + "tools:\n  - name: shop.tools.price\n",
        "tools.py": "def price(): ...",
    }
    assert set(list_own_files(make("", files))) == set(files)


def test_an_agent_that_is_handed_over_has_the_same_files(make):
    agent = make(HEAD + "import stock" + ROOT, {"../stock.py": ""})
    given = loading.Loaded(loading.as_app(agent.app.root_agent))
    assert list_own_files(given) == list_own_files(agent)


def test_an_agent_that_was_built_by_hand_has_the_files_of_its_tools(make):
    from google.adk.agents import Agent

    make(HEAD + "import stock" + ROOT, {"../stock.py": "def count(): ..."})
    agent = Agent(name="mine", model="gemini-2.5-flash", tools=[sys.modules["stock"].count])
    found = list_own_files(loading.Loaded(loading.as_app(agent)))
    assert found == {"stock.py": Path(sys.modules["stock"].__file__)}
