import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from evalkit._util import adk_version
from evalkit.config.models import DEFAULT_MODEL
from evalkit_plugins.deploy.serving import serve
from support.command import ROOT
from support.own import source, write

KEY = "AIza" + "x" * 35

# Loads each bundle as ADK's servers do, and says what it found and where that came from.
LOAD = """
import json, sys
from google.adk.cli.utils.agent_loader import AgentLoader
app = AgentLoader(sys.argv[1]).load_agent(sys.argv[2])
print(json.dumps({
    "instruction": app.root_agent.instruction,
    "plugins": [plugin.name for plugin in app.plugins],
    "motto": app.root_agent.tools[-1](),
    "files": [m.__file__ for n, m in sys.modules.items() if n.startswith(("evalkit", "house"))],
}))
"""


@pytest.fixture
def shop(tmp_path):
    bytecode = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(ROOT / "examples" / "shop", tmp_path / "shop", ignore=bytecode)


def add_module(agent, name, code):
    (agent / f"{name}.py").write_text(code)
    with (agent / "agent.py").open("a") as source:
        source.write(f"from . import {name}\n")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in files}


def test_the_installed_instruction_goes_unless_another_is_named(evalkit, tmp_path):
    def bundled(*more):
        ran = evalkit("task=bundle", "bundle.out=meal", *more)
        return serve(tmp_path / "meal").root_agent.instruction, ran.out

    draft, said = bundled()
    assert "none is installed" in said
    (tmp_path / "instructions").mkdir()
    (tmp_path / "instructions" / "host.txt").write_text('Book {anything?}, """ \\n.\n')
    assert bundled()[0] == 'Book {anything?}, """ \\n.'
    assert bundled("instruction=draft")[0] == draft


def test_a_bundle_carries_what_it_needs_and_no_more(evalkit, tmp_path):
    evalkit("task=bundle", "world=bank", "bundle.out=teller")

    files = contents(tmp_path / "teller")
    required = [line.partition("==")[0] for line in files["requirements.txt"].splitlines()]
    assert required[0] == "google-adk[bigquery-analytics]" and "pluggy" in required
    assert not {"evalkit", "adk-evalkit", "mlflow", "hydra-core", "litellm"} & set(required)
    assert "vendor/evalkit_worlds/bank/tools.py" in files
    assert not [name for name in files if "evalset.json" in name or "dinner" in name]


@pytest.mark.oldest_adk
def test_a_users_agent_runs_from_the_bundle_alone(evalkit, shop, tmp_path):
    (tmp_path / "house_style.py").write_text("MOTTO = 'Be kind.'")
    (shop / "extras.py").write_text(
        "def motto():\n"
        "    import house_style\n"
        "    from shop.agent import STOCK\n"
        "    return house_style.MOTTO * bool(STOCK)\n"
    )
    with (shop / "agent.py").open("a") as code:
        code.write("from shop.extras import motto\nroot_agent.tools.append(motto)\n")
    (tmp_path / "better.txt").write_text("Be brief.")
    ran = evalkit(
        *("task=bundle", "world=evalset", "agent.path=shop", "instruction=better.txt"),
        "bundle.out=deploy/shop",
    )
    assert ran.code == 0, ran.out
    shutil.rmtree(shop)
    moved = shutil.move(tmp_path / "deploy", tmp_path / "elsewhere")

    done = subprocess.run(
        [sys.executable, "-I", "-c", LOAD, moved, "shop"], capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found["instruction"] == "Be brief." and found["motto"] == "Be kind."
    assert found["plugins"] == ["evalkit_local_rows"]
    assert found["files"] and all(file.startswith(str(moved)) for file in found["files"])


def test_no_secret_and_no_ignore_file_is_copied(evalkit, shop, tmp_path):
    planted = {
        ".env": f"GOOGLE_API_KEY={KEY}",
        "robot.json": '{"private_key": "-----BEGIN PRIVATE KEY-----"}',
        "notes/todo.md": f"rotate {KEY}",
        "private.csv": "names",
        ".adk/session.db": "chats",
        ".gitignore": "private.csv\n*.txt\ninstructions/\n",
        "instructions/shop.txt": "Read at start-up.",
        "prices.csv": "mug,4",
        "env.production": "DEBUG=0",
        "live.conf": "# made up\nexport STRIPE_KEY='7Hq2mZ81xKp0'\n",
        "paging.conf": "SORT_KEY=created_at\n",
        "db.py": "def url(me, word):\n    return f'postgres://{me}:{word}@db/shop'\n",
        "data/.gitignore": "dumps/*.sql\n",
        "data/dumps/customers.sql": "names",
    }
    for name, text in planted.items():
        (shop / name).parent.mkdir(exist_ok=True)
        (shop / name).write_text(text)
    named = ",".join(planted)

    ran = evalkit("task=bundle", "agent.path=shop", "bundle.out=live", f"bundle.include=[{named}]")

    assert contents(tmp_path / "live" / "source" / "shop").keys() == {
        *("__init__.py", "agent.py", "prices.csv", "instructions/shop.txt", "paging.conf", "db.py")
    }
    assert KEY not in str(contents(tmp_path / "live"))
    assert "Left out: shop/robot.json (a secret)" in ran.out


def test_a_key_in_the_code_stops_the_bundle(evalkit, shop, tmp_path):
    add_module(shop, "settings", f"KEY = {KEY!r}")

    ran = evalkit("task=bundle", "agent.path=shop", "bundle.out=live")

    assert ran.code == 2 and "settings.py" in ran.out and KEY not in ran.out
    assert not (tmp_path / "live").exists()


def test_requirements_are_the_imported_ones_and_the_agents_own(evalkit, shop, tmp_path):
    add_module(shop, "extras", "import jinja2, rich.text\nfrom google.cloud import bigquery\n")
    own = "google-adk[mcp]==1.0  # old\nevalkit\nrich>=13 \\\n  --hash=sha256:00\nleftpad\n"
    (shop / "requirements.txt").write_text(own)

    evalkit("task=bundle", "agent.path=shop", "bundle.out=live")

    lines = (tmp_path / "live" / "requirements.txt").read_text().splitlines()
    names = [line.partition("==")[0].lower() for line in lines]
    assert names[0] == "google-adk[bigquery-analytics,mcp]" and not lines[0].endswith("==1.0")
    assert {"jinja2", "google-cloud-bigquery", "rich>=13", "leftpad"} <= set(names)
    assert not {"evalkit", "rich"} & set(names)

    (shop / "requirements.txt").write_text("-e ../private\n")
    ran = evalkit("task=bundle", "agent.path=shop", "bundle.out=live")
    assert ran.code == 2 and "-e ../private" in ran.out


def test_the_chosen_model_is_the_one_that_is_served(evalkit, tmp_path):
    def served(*model):
        evalkit("task=bundle", "bundle.out=meal", *model)
        return serve(tmp_path / "meal").root_agent

    assert served().model.model == "simulated"
    pro = served("model=gemini", "model.name=gemini-2.5-pro", "model.temperature=0.5")
    assert pro.model.model == "gemini-2.5-pro"
    config = pro.generate_content_config
    assert (config.temperature, config.thinking_config) == (0.5, None)
    default = served("model=gemini", "model.temperature=0.5")
    assert default.generate_content_config.temperature is None
    local = served("model=openai", "model.name=tiny", "model.base_url=http://127.0.0.1:9/v1")
    assert local.model.model == "tiny"
    assert "openai==" in (tmp_path / "meal" / "requirements.txt").read_text()


def test_with_a_cloud_project_the_rows_go_to_bigquery(evalkit, tmp_path, monkeypatch):
    evalkit("task=bundle", "bundle.out=meal", "bundle.dataset=talk", "bundle.location=EU")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "my-project")
    monkeypatch.setenv("GOOGLE_GENAI_USE_ENTERPRISE", "1")

    app = serve(tmp_path / "meal")  # the plugin connects only at its first row

    [plugin] = app.plugins
    assert type(plugin).__name__ == "BigQueryAgentAnalyticsPlugin"
    assert (plugin.project_id, plugin.dataset_id, plugin.location) == ("my-project", "talk", "EU")
    assert app.root_agent.model == DEFAULT_MODEL
    monkeypatch.setenv("EVALKIT_ROWS", "here.jsonl")
    assert serve(tmp_path / "meal").plugins[0].path == tmp_path / "here.jsonl"


@pytest.mark.oldest_adk
def test_the_installed_adk_accepts_the_printed_command(evalkit, tmp_path):
    from google.adk.cli.cli_tools_click import main

    ran = evalkit("task=bundle", "bundle.out=my apps/meal", "bundle.project=my-project")

    [line] = [each for each in ran.out.splitlines() if each.startswith("adk deploy")]
    _, group, name, *arguments = shlex.split(line)
    command = main.commands[group].commands[name]
    given = command.make_context(name, list(arguments)).params  # parsed, and not run
    assert given["otel_to_cloud"] and given["agent"] == str(tmp_path / "my apps" / "meal")
    assert (given["project"], given["region"]) == ("my-project", "us-central1")
    used = [each for each in command.params if any(o in line for o in each.opts if "--" in o)]
    assert not [each for each in used if "deprecated" in each.help.lower()]
    if adk_version.at_least("2.16"):
        assert (given["python_version"], len(used)) == ("{}.{}".format(*sys.version_info), 6)
    else:
        assert "--update_if_exists needs a newer ADK" in ran.out


def test_an_older_adk_gets_a_command_that_it_accepts(evalkit, monkeypatch):
    from google.adk.cli.cli_tools_click import cli_deploy_agent_engine as command

    older = [each for each in command.params if each.name != "python_version"]
    monkeypatch.setattr(command, "params", older)

    ran = evalkit("task=bundle", "bundle.out=meal")

    assert "--python_version" not in ran.report["bundle"]["command"]
    assert "--python_version needs a newer ADK" in ran.out


@pytest.mark.parametrize(
    ("model", "more", "deployed_with", "called_in"),
    [
        ("gemini-3.5-flash", [], "us-central1", "global"),
        ("gemini-3.5-flash", ["bundle.region=europe-west4"], "europe-west4", "eu"),
        ("gemini-3.5-flash", ["bundle.model_location=us"], "us-central1", "us"),
        ("gemini-3.5-flash", [], "eu", "eu"),
        ("gemini-2.5-pro", [], "us-central1", "us-central1"),
    ],
)
def test_gemini_is_called_where_it_is_served(
    evalkit, tmp_path, model, more, deployed_with, called_in
):
    write(tmp_path, {"bot/agent.py": source(f"root_agent = Agent(name='a', model={model!r})")})
    evalkit("task=bundle", "agent.path=bot", "bundle.out=live", *more)
    # What `adk deploy` puts in the image.
    os.environ.update(GOOGLE_GENAI_USE_ENTERPRISE="1", GOOGLE_CLOUD_PROJECT="my-project")
    os.environ.update(GOOGLE_CLOUD_LOCATION=deployed_with, EVALKIT_ROWS="rows.jsonl")

    serve(tmp_path / "live")

    assert os.environ["GOOGLE_CLOUD_LOCATION"] == called_in
    assert os.environ.get("GOOGLE_CLOUD_AGENT_ENGINE_LOCATION", called_in) == deployed_with


def test_someone_elses_folder_is_left_alone(evalkit, shop):
    before = contents(shop)

    assert evalkit("task=bundle", "bundle.out=shop").code == 2
    assert contents(shop) == before
