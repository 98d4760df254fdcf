import csv
import json
import os
import tomllib
from collections import Counter
from pathlib import Path

import pytest
import yaml

from evalkit.parts.registry import installed
from support.command import ROOT
from support.school import candidates

EXAMPLE = ROOT / "examples/tickets"
PACKAGE = EXAMPLE / "evalkit_tickets"
TICKETS = list(csv.DictReader((PACKAGE / "tickets.csv").read_text("utf-8").splitlines()))
LABELS = {row["text"]: row["label"] for row in TICKETS}


@pytest.fixture(autouse=True)
def tickets(plug_in, monkeypatch):
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text("utf-8"))["project"]
    monkeypatch.syspath_prepend(EXAMPLE)
    plug_in(project["name"], project["entry-points"]["evalkit"])


def learner(request):
    """Sends everything to billing until it is shown examples."""
    taught = "Message:" in request.system
    return json.dumps({"label": LABELS[request.text] if taught else "billing"})


def test_every_split_is_balanced_and_no_ticket_repeats():
    sizes = Counter((row["split"], row["label"]) for row in TICKETS)
    each = {"train": 4, "val": 3, "test": 12}
    assert sizes == {(split, label): n for split, n in each.items() for label in LABELS.values()}
    assert len(LABELS) == len(TICKETS)


@pytest.mark.parametrize(
    ("group", "name"), [("world", "tickets"), ("judge", "label"), ("loop", "fewshot")]
)
def test_each_config_lists_its_options(group, name):
    tree = yaml.safe_load((PACKAGE / f"conf/{group}/{name}.yaml").read_text("utf-8"))
    section = tree.get(group) or tree.get(name) or tree
    section.pop("kind", None)
    assert section == installed().part(group, name).Options().model_dump()


def test_a_process_finds_it_and_sends_the_schema(evalkit, server, tmp_path):
    server.brain = learner
    path = os.pathsep.join(map(str, [tmp_path / "site", EXAMPLE]))
    process = evalkit.spawn(
        "world=tickets", *server.as_openai, env=os.environ | {"PYTHONPATH": path}
    )
    ran = evalkit.wait(process)
    assert (ran.code, ran.report["counts"]["passed"], ran.report["counts"]["failed"]) == (0, 3, 9)
    assert "Labelled billing, but it belongs to account." in ran.out
    schema = server.requests[0].body["response_format"]["json_schema"]["schema"]
    assert set(schema["properties"]["label"]["enum"]) == set(LABELS.values())


@pytest.mark.parametrize("answer", ["billing", '{"label": "sales"}', '["billing"]'])
def test_an_answer_outside_the_schema_fails(evalkit, server, answer):
    server.brain = lambda request: answer
    assert evalkit("world=tickets", "cases=t17").statuses == {"t17": "failed"}


def test_the_llm_judge_is_counted_and_cached(evalkit, server):
    def brain(request):
        if "suits the ticket" not in request.system:
            return '{"label": "billing"}'
        [turn] = json.loads(request.text)
        label = LABELS[turn["user"]]
        opinion = {"reason": f"It is about {label}.", "suits": label in turn["answer"]}
        return f"```json\n{json.dumps(opinion)}\n```"

    server.brain = brain
    line = ("world=tickets", "judge=suitable", "judge.suitable.temperature=0.5", "cache=true")
    line += ("default_model=gemini-2.5-flash",)  # later ones ignore the temperature
    ran = evalkit(*line)
    assert (ran.code, ran.report["counts"]["passed"], ran.report["counts"]["failed"]) == (0, 3, 9)
    assert "It is about account." in ran.out
    assert ran.report["model"]["roles"]["grader"]["calls"] == 12
    config = server.requests[-1].body["generationConfig"]
    assert config["temperature"] == 0.5
    assert set(config["responseSchema"]["properties"]) == {"reason", "suits"}

    assert evalkit(*line).statuses == ran.statuses
    assert len(server.requests) == 24


def test_a_graders_unreadable_reply_is_an_error(evalkit, server):
    server.brain = lambda request: '{"label": "billing"}'
    assert evalkit("world=tickets", "judge=suitable", "cases=t17").statuses == {"t17": "error"}


def test_fewshot_ships_and_its_winner_installs(evalkit, server):
    server.brain = learner
    ran = evalkit("world=tickets", "loop=fewshot", "loop.shots=12")
    assert (ran.code, ran.report["gate"]["decision"]) == (0, "ship"), ran.out
    assert (
        len(server.requests) == 16 + 2 * 12 + ran.report["loop"]["pruning"]["metric_calls"] + 2 * 48
    )

    winner = ran.report["loop"]["winner"]
    proposed = candidates(ran)[1].instructions["router"]
    assert "Dear (first_name)" in proposed and '"billing"' not in proposed
    assert 0 < winner.count("\nMessage: ") == winner.count("\nAnswer: ") < 12
    assert not [row for row in TICKETS if row["split"] != "train" and row["text"] in winner]
    assert evalkit("task=install", f"run={ran.folder}").code == 0
    assert Path("instructions/router.txt").read_text("utf-8").strip() == winner


def test_fewshot_keeps_the_start_when_examples_do_not_help(evalkit, server):
    server.brain = lambda request: '{"label": "billing"}'
    ran = evalkit("world=tickets", "loop=fewshot")
    assert (ran.code, ran.report["gate"]["decision"]) == (0, "hold"), ran.out
    assert "Examples:" not in ran.report["loop"]["winner"]
