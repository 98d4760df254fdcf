"""The three ways to improve the instruction, each on its defaults. Each gives its winner."""

import asyncio
import csv
import json
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gepa
import litellm
from gepa.adapters.default_adapter.default_adapter import DefaultAdapter, EvaluationResult
from router.agent import MOST_CALLS, ROOT, TIMEOUT
from task import Row, Task, Texts, answer

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Entry:
    """What one run is given."""

    task: Task
    budget: int
    seed: int
    url: str
    folder: Path


@dataclass(frozen=True)
class Finish:
    winner: Texts
    """The texts that it may have changed."""
    attempts: int | None = None
    """`None` where every call of the agent's was part of the search."""
    gate: str = ""


async def run_evalkit(entry: Entry) -> Finish:
    """As a user runs it, with the gate at the end. The winner counts whatever the gate says."""
    shutil.copytree(HERE / "router", entry.folder / "router")
    task = entry.task
    for split, rows in task.splits.items():
        with (entry.folder / f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
            writer, width = csv.writer(file), 4 if task.specialists else 3
            writer.writerow(["prompt", "reference", "equals", "expected_tool_calls"][:width])
            for row in rows:
                calls = json.dumps(task.list_calls(row))
                writer.writerow([row.prompt, row.reference, row.reference, calls][:width])
    await _call(
        entry,
        *("-m", "evalkit", "world=evalset", "agent.path=router", "judge=assertions"),
        *(f"world.{split}={split}.csv" for split in entry.task.splits),
        *("loop=gepa", f"loop.budget={entry.budget}", f"seed={entry.seed}"),
        *(["loop.agents=auto", f"limits.steps={MOST_CALLS}"] if task.specialists else []),
        *("coach=openai", "coach.name=coach", f"coach.base_url={entry.url}"),
        *("concurrency=1", f"limits.timeout={TIMEOUT}", "report.json=report.json"),
    )
    report = json.loads((entry.folder / "report.json").read_text())
    return Finish(
        report["loop"]["instructions"], report["loop"]["metric_calls"], report["gate"]["decision"]
    )


async def run_gepa(entry: Entry) -> Finish:
    """The library with its own adapter and prompt, and the right label in its feedback."""
    loop = asyncio.get_running_loop()

    def ask_agent(messages: Sequence[Any]) -> str:
        instruction, prompt = (message["content"] for message in messages)
        asking = answer(entry.url, {ROOT: instruction}, prompt)
        return asyncio.run_coroutine_threadsafe(asking, loop).result()

    def ask_coach(prompt: Any) -> str:
        messages = [{"role": "user", "content": prompt}]
        reply = litellm.completion(
            "openai/coach", messages, api_base=entry.url, api_key="none", timeout=TIMEOUT
        )
        return str(reply.choices[0].message.content)

    def judge(data: Any, response: str) -> EvaluationResult:
        if response == data["answer"]:
            return EvaluationResult(1, f"Correct: the label is {data['answer']}.")
        return EvaluationResult(0, f"Wrong: the right label is {data['answer']}.")

    def examples(split: str) -> list[Any]:
        return [{"input": r.prompt, "answer": r.reference} for r in entry.task.splits[split]]

    with (entry.folder / "output.txt").open("w", buffering=1) as output:
        result = await asyncio.to_thread(
            gepa.optimize,
            seed_candidate={"instruction": entry.task.start[ROOT]},
            trainset=examples("train"),
            valset=examples("val"),
            adapter=DefaultAdapter(ask_agent, judge),
            reflection_lm=ask_coach,
            max_metric_calls=entry.budget,
            seed=entry.seed,
            logger=_Log(output),
        )
    return Finish({ROOT: result.candidates[result.best_idx]["instruction"]})


async def run_adk(entry: Entry) -> Finish:
    """`adk optimize` takes no seed, so only its coach's draws follow the race's."""
    agent = shutil.copytree(HERE / "router", entry.folder / "router")
    for split in ("train", "val"):
        rows = enumerate(entry.task.splits[split])
        cases = [_adk_case(f"{split}_{n}", row, entry.task) for n, row in rows]
        evalset = {"eval_set_id": split, "eval_cases": cases}
        (agent / f"{split}.evalset.json").write_text(json.dumps(evalset))
    sampler = {
        "app_name": "router",
        "train_eval_set": "train",
        "validation_eval_set": "val",
        "eval_config": {
            "criteria": {"exact_match": 1},
            "custom_metrics": {
                "exact_match": {"code_config": {"name": "router.metric.exact_match"}}
            },
        },
    }
    optimizer = {
        "optimizer_model": "openai/coach",
        "model_configuration": {"http_options": {"timeout": 1000 * TIMEOUT}},
        "max_metric_calls": entry.budget,
    }
    (entry.folder / "sampler.json").write_text(json.dumps(sampler))
    (entry.folder / "optimizer.json").write_text(json.dumps(optimizer))
    output = await _call(
        entry,
        *("-m", "google.adk.cli", "optimize", str(agent), "--log_level=warning"),
        *("--sampler_config_file_path=sampler.json", "--optimizer_config_file_path=optimizer.json"),
    )
    _, winner = output.split(f"Optimized root agent instructions:\n{'-' * 80}\n")
    return Finish({ROOT: winner.rpartition("=" * 80)[0].strip()})


@dataclass(frozen=True)
class _Log:
    file: Any

    def log(self, message: str) -> None:
        print(message, file=self.file)


def _adk_case(name: str, row: Row, task: Task) -> dict[str, object]:
    turn: dict[str, object] = {
        "user_content": {"role": "user", "parts": [{"text": row.prompt}]},
        "final_response": {"role": "model", "parts": [{"text": row.reference}]},
    }
    if calls := task.list_calls(row):
        turn["intermediate_data"] = {"tool_uses": calls}
    return {"eval_id": name, "conversation": [turn]}


async def _call(entry: Entry, *arguments: str) -> str:
    settings = {
        "RACE_START": json.dumps(entry.task.start),
        "ADK_MAX_LLM_CALLS": str(MOST_CALLS),
        "OPENAI_API_BASE": entry.url,
        "OPENAI_API_KEY": "none",
    }
    output, errors = entry.folder / "output.txt", entry.folder / "errors.txt"
    with output.open("w") as out, errors.open("w") as err:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-u", *arguments),
            cwd=entry.folder,
            env=os.environ | settings,
            stdout=out,
            stderr=err,
        )
        if await process.wait():
            raise RuntimeError(f"Exit {process.returncode}: see {errors}")
    return output.read_text()


ENTRANTS = {"evalkit": run_evalkit, "gepa": run_gepa, "adk": run_adk}
