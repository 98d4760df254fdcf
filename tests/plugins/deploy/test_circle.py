"""The whole circle on loopback: bundle, serve, traffic, rows, harvest, loop and gate."""

import json

import pytest

from evalkit.evalsets import read_cases
from support.adk_cli import adk_server
from support.server import simulating


@pytest.mark.slow
def test_production_failures_teach_an_instruction_that_ships(evalkit, server, tmp_path):
    server.brain = simulating("dinner")
    bundle = evalkit("task=bundle", "world=dinner", "bundle.out=deploy/dinner").report["bundle"]

    with adk_server("api_server", bundle["out"], tmp_path / "server.log") as url:
        crowd = ["world.generate.train=24", "world.generate.seed=7"]
        traffic = evalkit(
            "task=traffic", "tools.live=all", f"traffic.url={url}", "traffic.rate=200", *crowd
        )
    assert traffic.code == 0, traffic.out
    assert traffic.report["traffic"]["completed"] == len(server.requests) == 24

    harvest = evalkit("task=harvest", f"source.path={bundle['rows']}", "harvest.out=new.json")
    assert harvest.code == 0, harvest.out
    exam = evalkit("split=train", *crowd)
    failed = {case["id"] for case in exam.report["cases"] if case["status"] == "failed"}
    harvested = read_cases(tmp_path / "new.json")
    assert len(harvested) == len(failed) > 0

    train = evalkit("split=train", "world.extra_train=new.json").statuses
    news = [case.id for case in harvested if case.id in train]
    assert news

    # The coach is shown harvested cases and no others, so what it learns comes from them.
    lessons = ["world.extra_train=new.json", f"loop.cases={json.dumps(news)}"]
    loop = evalkit("loop=gepa", "loop.budget=80", "world.generate.test=30", *lessons)
    assert loop.code == 0, loop.out
    assert loop.report["gate"]["decision"] == "ship", loop.report["gate"]

    assert evalkit("task=install", f"run={loop.folder}").code == 0
    assert evalkit("task=bundle", "bundle.out=deploy/dinner").code == 0
    live = tmp_path / "deploy" / "dinner" / "instructions" / "host.txt"
    assert live.read_text().strip() == loop.report["loop"]["winner"].strip()
