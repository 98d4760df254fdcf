"""What holds for every task, because each declares it."""

import ast
import re
import shlex

import pytest

from evalkit.config import compose
from evalkit.config.settings import Settings
from evalkit.job.keys import check_keys
from evalkit.parts.registry import installed
from support.command import ROOT

TASKS = {name: offer.part for name, offer in installed().offers["task"].items()}
ROOT_KEYS = [key for key, field in Settings.model_fields.items() if not field.exclude]


def compares_a_task_name(node):
    if not isinstance(node, ast.Compare):
        return False
    texts = {each.value for each in ast.walk(node) if isinstance(each, ast.Constant)}
    sides = [ast.unparse(each) for each in (node.left, *node.comparators)]
    if texts & {f"task={name}" for name in TASKS}:
        return True
    is_task = any(re.search(r"\btask(\.name|'\]|'\))?$", side) for side in sides)
    is_list = any(re.fullmatch(r"_?[A-Z_]+", side) for side in sides) and isinstance(
        node.ops[0], ast.In | ast.NotIn
    )
    return is_task and bool(is_list or texts & {*TASKS, "sweep"})


@pytest.mark.parametrize(
    "code",
    [
        "manifest.task == 'gate'",
        "settings.task.name in ('run', 'ask')",
        "tree['task'] not in _AGAIN",
        "'task=init' in overrides",
    ],
)
def test_the_search_for_compared_names_finds_them(code):
    assert any(map(compares_a_task_name, ast.walk(ast.parse(code))))


def test_no_code_compares_a_tasks_name():
    found = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for folder in ("evalkit", "plugins", "worlds")
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if compares_a_task_name(node)
    ]
    assert found == []


def test_every_root_key_has_a_reader_and_every_declared_key_exists():
    readers = [task for task in TASKS.values() if not task.writes_project_file]
    assert [key for key in ROOT_KEYS if not any(task.accepts(key) for task in readers)] == []
    declared = {key.partition(".")[0] for task in readers for key in (*task.reads, *task.instead)}
    assert declared <= {*ROOT_KEYS, "dry_run"}


@pytest.mark.parametrize("name", TASKS)
def test_every_task_accepts_the_common_keys(evalkit, name):
    common = ["runs_dir=r", "report.junit=j.xml", "mlflow.traces=3", "agent.path=bot"]
    common += ["tools.live=all", "tools.stubs=s.yaml", "model=gemini", "loop=none", "tags=null"]
    check_keys(compose.load([f"task={name}", *common]))


@pytest.mark.parametrize(
    ("task", "key"),
    [
        ("verify", "margin=0.1"),
        ("verify", "repeats=3"),
        ("verify", "gate.sequential=true"),
        ("verify", "tags=a"),
        ("verify", "cases=p1"),
        ("gate", "fail_under=0.5"),
        ("compare", "judge=rubric"),
        ("install", "instruction=careful"),
        ("harvest", "split=train"),
        ("bundle", "loop=gepa"),
        ("traffic", "limits.calls=3"),
        ("run", "install.force=true"),
        ("run", "source=file"),
    ],
)
def test_a_typed_key_that_the_task_does_not_read_is_refused(evalkit, task, key):
    ran = evalkit(f"task={task}", "world=dinner", key)
    name = key.partition("=")[0]

    assert ran.code == 2
    assert f"task={task} does not read {name}. Drop {name}=." in ran.out
    assert not (evalkit.folder / "runs").exists()


def test_the_same_keys_in_the_project_file_are_for_the_tasks_that_read_them(evalkit):
    keys = "world: dinner\nmargin: 0.1\nrepeats: 3\ngate: {sequential: true}\ntags: a\nloop: gepa"
    (evalkit.folder / "evalkit.yaml").write_text(keys)

    assert evalkit("task=verify").code == 0


@pytest.mark.parametrize(
    ("text", "code", "said"),
    [
        ("# @package _global_\ntask: mine", 2, "Unknown task 'mine'"),
        ("task: mine", 2, "# @package _global_"),
        ("", 2, "# @package _global_"),
        ("# @package _global_\ntask: verify", 0, "is sound"),
    ],
)
def test_a_file_in_task_must_name_an_installed_task(evalkit, text, code, said):
    (evalkit.folder / "conf/task").mkdir(parents=True)
    (evalkit.folder / "conf/task/mine.yaml").write_text(text)
    ran = evalkit("--config-dir", "conf", "task=mine", "world=dinner")

    assert ran.code == code
    assert said in ran.out


@pytest.mark.parametrize("name", TASKS)
def test_each_task_has_help_with_an_example_that_it_accepts(evalkit, name):
    task, ran = TASKS[name], evalkit(f"task={name}", "--help")
    example = shlex.split(re.search(r"python -m evalkit (task=.*)", ran.out)[1])

    assert ran.code == 0
    assert task.summary() in ran.out
    for option in task.Options.model_fields:
        assert re.search(rf"\n  {name}\.{option}=\S+ +\w", ran.out), option
    check_keys(compose.load([each for each in example if each != "run=last"]))


def test_help_lists_only_the_keys_that_the_task_reads(evalkit):
    gate, verify = (evalkit(*words, "--help").out for words in (["task=gate"], ["verify"]))

    assert re.search(r"\n  margin=null +the gate", gate)
    assert "fail_under" not in gate
    assert verify.startswith("task=verify:")
    assert "margin" not in verify
    assert evalkit("task=gaet", "--help").code == 2
