"""What `--help` prints: for a command that names a task, that task's own page."""

import inspect
import textwrap
from collections.abc import Iterable, Sequence

from evalkit.config import groups
from evalkit.config.keys import Key, list_options, list_root_keys
from evalkit.parts.registry import installed
from evalkit.parts.task import Task

_WIDTH = 100
_INDENT = 30

_GENERAL = """\
evalkit examines a Google ADK agent, says why it fails, and tests whether a rewrite is better.

Usage: python -m evalkit [-m] [key=value ...]

The keys are laid over evalkit.yaml in the working folder, or over config=FILE.
For a task's purpose and keys, name it: python -m evalkit task=gate --help

Groups
{groups}

Try
  python -m evalkit task=init agent.path=my_agent
  python -m evalkit judge=checker world=dinner
  python -m evalkit world=dinner 'judge=[checker,rubric]' cases=p1
  python -m evalkit world=bank judge=trajectory judge.trajectory.match=EXACT repeats=4
  python -m evalkit world=dinner judge=checker loop=gepa loop.budget=150
  python -m evalkit -m world=dinner judge=checker,rating instruction=draft,careful,hacked
  python -m evalkit world=evalset world.path=orders.evalset.json agent.path=shop tools.live=all
  python -m evalkit task=gate world=dinner baseline=draft instruction=careful

Flags
  -m, --multirun     run a job for each combination of comma-separated values
  --cfg job          print every key of the composed config, and stop
  --config-dir DIR   also look for group choices in DIR
  --version

Exit codes: 0 done, 1 the answer is no, 2 bad input, 3 incomplete, 130 interrupted."""

_COMMON = """\
Every task also accepts runs_dir, report.*, mlflow.*, and the keys that describe the agent: agent.*,
world.*, model.*, tools.* and install.path. What evalkit.yaml sets needs no repeating."""


def describe(arguments: Sequence[str]) -> str:
    tasks = installed().offers["task"]
    # `evalkit gate --help` means the same.
    names = [each.removeprefix("task=") for each in arguments if "=" not in each and each in tasks]
    names += [each.removeprefix("task=") for each in arguments if each.startswith("task=")]
    if names:
        return _describe_task(installed().part("task", names[-1]))
    rows = (_wrap(f"{group}=", ", ".join(groups.choices(group)), 15) for group in groups.GROUPS)
    return _GENERAL.format(groups="\n".join(rows))


def _describe_task(task: type[Task]) -> str:
    rows = _list_keys(list_options("task", task.name))
    for key in task.reads:
        if key in groups.ALL:
            rows.append(_wrap(f"{key}=", _describe_group(key)))
        else:
            rows += _list_keys(list_root_keys(key))
    parts = [
        f"task={task.name}: {inspect.cleandoc(task.__doc__ or '')}",
        f"Example\n  python -m evalkit task={task.name} {task.example}".rstrip(),
        "\n".join(["Keys, with their defaults", *rows]) if rows else "",
        _COMMON,
    ]
    return "\n\n".join(filter(None, parts))


def _list_keys(keys: Iterable[Key]) -> list[str]:
    return [_wrap(f"{key.name}={key.default}", key.meaning) for key in keys]


def _describe_group(group: str) -> str:
    if group in groups.MODEL_GROUPS:
        return "a model, with the choices and keys of `model`, which it follows unless set"
    return f"chosen from: {', '.join(groups.choices(group))}"


def _wrap(head: str, text: str, indent: int = _INDENT) -> str:
    start = f"  {head}  ".ljust(indent)
    filled = textwrap.fill(text, _WIDTH, initial_indent=start, subsequent_indent=" " * indent)
    return filled or start.rstrip()
