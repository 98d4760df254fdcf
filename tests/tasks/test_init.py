"""`task=init`, and the support example from there to a report."""

import inspect
import runpy
import shutil

import pytest
import yaml

from evalkit import BackendDown
from evalkit.config import compose
from support import own
from support.command import ROOT
from support.server import Call
from support.walkthrough import serve_support

TOOLS = own.source('''
    def pay(order_id: str, amount: int):
        """Pays.\\x1b[2J

        live: [pay]
        """
        open("ran", "w").close()

    def no():
        open("ran", "w").close()

    root_agent = llm("root", tools=[pay], sub_agents=[llm("inner", tools=[no])])
''')


def read(path):
    return yaml.safe_load(path.read_text("utf-8"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.suffix == ".yaml"}


@pytest.fixture
def support(evalkit, server, monkeypatch):
    """A copy of the example, as the working folder."""
    folder = evalkit.folder / "support"
    ignored = shutil.ignore_patterns("__pycache__", "backend.log", "evalkit.yaml", "runs")
    shutil.copytree(ROOT / "examples/support", folder, ignore=ignored)
    monkeypatch.chdir(folder)
    server.brain = serve_support
    return folder


def test_the_support_example_from_init_to_a_report_by_tag(evalkit, server, support, monkeypatch):
    stubs, marker = support / "evals/tools.yaml", support / "backend.log"
    results = stubs.read_text("utf-8")
    stubs.unlink()

    started = evalkit("task=init")
    assert (started.code, server.requests) == (0, []), started.out
    assert read(stubs) == {"find_order": None, "refund": None, "email_manager": None}
    project = read(support / "evalkit.yaml")
    assert project["world"] == {"kind": "evalset", "path": "evals/support.csv"}
    assert project["judge"] == {"auto": {}}
    assert project["tools"] == {"live": [], "stubs": "evals/tools.yaml", "confirm": "approve"}

    unstubbed = evalkit()
    assert (unstubbed.code, unstubbed.report["counts"]["error"]) == (3, 7), unstubbed.out
    assert "find_order" in unstubbed.out

    stubs.write_text(results, "utf-8")
    recorded = evalkit("cache=true", "tools.cache=true", "fail_under=0.5")
    assert recorded.code == 1, recorded.out  # the one failure is critical
    assert [name for name, status in recorded.statuses.items() if status != "passed"] == ["dear"]
    by_tag = {tag: each["pass_rate"] for tag, each in recorded.report["tags"].items()}
    assert by_tag == {"orders": 1, "refunds": pytest.approx(2 / 3), "complaints": 1}
    assert "refunds" in recorded.out

    calls = len(server.requests)
    monkeypatch.delenv("GOOGLE_API_KEY")
    replayed = evalkit("cache=replay", "tools.cache=true")
    assert (replayed.statuses, len(server.requests)) == (recorded.statuses, calls)
    assert not marker.exists()


def test_only_the_command_line_lets_the_examples_tools_run(evalkit, server, support, monkeypatch):
    marker = support / "backend.log"
    assert "Kept evals/tools.yaml" in evalkit("task=init").out
    live = ("cases=damaged", "tools.stubs=null", "tools.cache=true")

    recorded = evalkit(*live, "tools.live=all", "cache=true")
    assert recorded.code == 0, recorded.out
    assert "Its tools.live: [] does not hold: every tool may really run." in recorded.out
    assert marker.read_text("utf-8") == "find_order A1\nrefund A1\n"
    marker.unlink()

    assert evalkit(f"run={recorded.folder}").code == 0
    monkeypatch.delenv("GOOGLE_API_KEY")
    assert evalkit(*live, "cache=replay").statuses == {"damaged": "passed"}
    assert not marker.exists()


def test_it_lists_tools_and_cases_and_overwrites_nothing(evalkit, server):
    calls = [{"name": "pay", "args": {}}]
    files = {
        "my: #1 bot/agent.py": TOOLS,
        "my: #1 bot/faq.csv": "question,answer\nOpen?,Yes\n",
        "my: #1 bot/stock.csv": "item,count\nmug,3\n",
        "evals/a.evalset.json": own.evalset(own.case("a", calls=calls)),
        "evals/b.evalset.json": own.evalset(own.case("b", "Bye")),
        "evals/broken.csv": "text\nHi\n",
        "evals/tools.yaml": "sources: {db: {kind: postgres}}",
        "other/agent.py": own.source(),
        "other/theirs.evalset.json": own.evalset(own.case()),
        ".venv/lib/c.evalset.json": own.evalset(own.case()),
    }
    own.write(evalkit.folder, files)

    assert "found several: my: #1 bot, other" in evalkit("task=init").out
    ran = evalkit("task=init", "agent.path='my: #1 bot'", *server.as_openai, "repeats=2")

    assert ran.code == 0, ran.out
    assert (server.requests, (evalkit.folder / "ran").exists()) == ([], False)
    assert len(ran.report["init"]["found"]) == 3
    assert ("broken.csv" in ran.out, "stock.csv" in ran.out) == (True, False)
    assert "# path: 'my: #1 bot/faq.csv'" in (evalkit.folder / "evalkit.yaml").read_text("utf-8")
    assert read(evalkit.folder / "evals/tools-2.yaml") == {"pay": None, "no": None}
    settings = compose.load([])
    assert settings.agent.path == str(evalkit.folder / "my: #1 bot")
    assert settings.world.options.path == str(evalkit.folder / "evals")
    assert [each.name for each in settings.judge if not each.chooser] == ["auto"]
    assert (settings.tools.live, settings.repeats, settings.model.name) == ([], 2, "tiny")

    before = contents(evalkit.folder)
    again = evalkit("task=init", "agent.path=other")
    assert (again.code, "overwrites nothing" in again.out) == (2, True)
    assert contents(evalkit.folder) == before
    assert before[evalkit.folder / "evals/tools.yaml"].startswith(b"sources")


def test_a_file_elsewhere_keeps_named_splits_and_the_teams_criteria(evalkit):
    files = {
        f"bot/{name}.evalset.json": own.evalset(own.case(name, f"About {name}?"))
        for name in ("train", "dev", "test")
    }
    criteria = {"criteria": {"response_match_score": 0.5}}
    own.write(evalkit.folder, files | {"bot/agent.py": TOOLS, "bot/test_config.json": criteria})

    ran = evalkit("task=init", "agent.path=bot/agent.py:root_agent", "config=ci/exam.yaml")

    assert "python -m evalkit config=ci/exam.yaml" in ran.out
    project = read(evalkit.folder / "ci/exam.yaml")
    assert project["agent"] == {"path": "../bot/agent.py:root_agent"}
    assert project["world"]["val"] == "../bot/dev.evalset.json"
    assert project["judge"] == {"auto": {}}
    world = compose.load(["config=ci/exam.yaml"]).world
    assert len(world.part(world.options).default_cases()) == 3


def test_toolsets_are_asked_for_their_tools_and_closed(evalkit):
    body = """
        from google.adk.tools import FunctionTool
        from google.adk.tools.base_toolset import BaseToolset

        def add(a: int): ...

        class Sums(BaseToolset):
            async def get_tools(self, readonly_context=None):
                return [FunctionTool(add)]

            async def close(self):
                open("closed", "w").close()

        class Down(BaseToolset):
            async def get_tools(self, readonly_context=None):
                raise ConnectionError("no\\nroute: here")

        root_agent = llm("root", tools=[Sums(tool_name_prefix="sum"), Down()])
    """
    own.write(evalkit.folder, {"bot/agent.py": own.source(body)})

    ran = evalkit("task=init")

    assert read(evalkit.folder / "evals/tools.yaml") == {"sum_add": None}
    assert "Down of the agent root could not be listed" in ran.out
    assert (evalkit.folder / "closed").exists()


def test_the_backends_skeleton_has_the_tools_signatures(evalkit):
    body = """
        from google.adk.tools import FunctionTool

        def list(tags: list[str], tool_context, limit: int = 5, note: str | None = None):
            'Ends a docstring: \\"\\"\\" and a line:\\r raise SystemExit'

        def snapshot(): ...
        def odd(self: str): ...
        odd.__name__ = "get-user"

        root_agent = llm("root", tools=[list, snapshot, odd])
    """
    own.write(evalkit.folder, {"bot/agent.py": own.source(body), "evals/backend.py": "mine = 1"})

    ran = evalkit("task=init")

    made = runpy.run_path(str(evalkit.folder / "evals/backend_2.py"))["Backend"]()
    signature = str(inspect.signature(made.list, eval_str=True))
    assert signature == "(tags: list, limit: int = 5, note: str | None = None)"
    with pytest.raises(BackendDown, match="get-user is not filled in"):
        getattr(made, "get-user")(self="me")
    assert "tools.backend to evals/backend_2.py:Backend" in " ".join(ran.out.split())
    assert compose.load([]).tools.backend is None

    again = evalkit("task=init", "config=again.yaml").report["init"]
    assert again["backend"] is None
    assert not [each for each in again["written"] if each.endswith(".py")]


def test_a_method_that_is_not_filled_in_never_passes_for_an_answer(evalkit, server):
    body = """
        def pay(order_id: str): ...

        def handle(tool, args, tool_context, error):
            return {"error": "Try later."}

        root_agent = llm("root", tools=[pay], on_tool_error_callback=handle)
    """
    table = "id,prompt,changes\nrefuse,Pay A1 twice.,{}\n"
    own.write(evalkit.folder, {"bot/agent.py": own.source(body), "evals/cases.csv": table})
    server.brain = lambda asked: "No." if asked.tool_result else Call("pay", {"order_id": "A1"})
    assert "Fill in the methods of evals/backend.py" in evalkit("task=init").out
    file = evalkit.folder / "evals/backend.py"

    for method in ("snapshot", "pay"):
        ran = evalkit()
        assert ran.code in (2, 3)
        assert f"Backend.{method} is not filled in" in " ".join(ran.out.split())
        file.write_text(file.read_text().replace("raise BackendDown(", "return dict(a=", 1))

    assert evalkit().code == 0


@pytest.mark.parametrize(
    ("paths", "chosen"),
    [
        (["evals/backend.py", "bot/backend.py"], "evals/backend.py:Shop"),
        (["bot/backend.py"], None),  # which may be the real one
        (["evals/backend.py", "evals/other_backend.py"], None),
    ],
)
def test_a_backend_is_chosen_only_if_it_is_the_one_among_the_evals(evalkit, paths, chosen):
    backend = "class Shop:\n    def pay(self): ...\n    def snapshot(self): ...\n"
    own.write(evalkit.folder, {"bot/agent.py": TOOLS} | dict.fromkeys(paths, backend))

    ran = evalkit("task=init")

    assert read(evalkit.folder / "evalkit.yaml")["tools"].get("backend") == chosen
    assert ran.report["init"]["unstubbed"] == (["no"] if chosen else ["pay", "no"])
    assert f"{paths[0]}:Shop" in ran.out


def test_with_no_cases_it_says_how_to_get_some(evalkit, server):
    own.write(evalkit.folder, {"bot/agent.py": TOOLS})

    ran = evalkit("task=init")

    assert (ran.code, "task=generate" in ran.out) == (0, True)
    assert "Set world.path" in evalkit().out


def test_nothing_drops_the_files_tools_live_in_silence(evalkit):
    project = "world: {kind: evalset, path: a.csv}\nagent: bot\ntools:\n  live: []\n"
    own.write(evalkit.folder, {"evalkit.yaml": project})

    for line in (
        ["tools={confirm:reject}"],
        ["world=evalset"],
        ["agent=adk"],
        ["world=bank", "agent.path=bot"],
        ["task=gate"],
        ["loop=gepa"],
    ):
        assert compose.load(line).tools.live == []
    for line in (
        ["tools.live=all"],
        ["tools.live=pay"],
        ["config=null"],
        ["world=bank"],
    ):
        settings = compose.load(line)
        assert settings.tools.live != []
        assert any("tools" in note or "not read" in note for note in settings.project.notes)


def test_a_bundled_worlds_run_resumes_in_a_teams_folder(evalkit):
    project = "world: {kind: evalset, path: a.csv}\nagent: bot\ntools: {live: [], stubs: s.yaml}"
    own.write(evalkit.folder, {"evalkit.yaml": project})

    stopped = evalkit("world=bank", "limits.calls=3")
    resumed = evalkit(f"resume={stopped.folder}", "limits.calls=null")

    assert (stopped.code, resumed.code) == (3, 0), resumed.out
    assert compose.load([f"run={stopped.folder}", "agent.path=bot"]).tools.live == []
    assert "add tools.live=all" in evalkit(f"run={stopped.folder}", "task=traffic").out
    own.write(evalkit.folder, {"evalkit.yaml": project + "\ntraffic: {app: the_teams}"})
    assert compose.load(["task=traffic", "world=bank"]).task.options.app is None
