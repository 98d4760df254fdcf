import json
from pathlib import Path

from evalkit.loop.record import Candidate, find_divergence
from support.school import START, TAUGHT


def test_mlflow_shows_every_proposal_and_a_sync_adds_nothing(school):
    school.coach("Know alpha.", "Know nothing.", "Know everything.")
    ran = school.run("loop=workflow", mlflow=True)
    assert school.evalkit("task=sync", f"run={ran.folder}", mlflow=True).code == 0
    client, run_id = ran.mlflow(), ran.report["mlflow"]["run_id"]

    climb = client.get_metric_history(run_id, "loop/score")
    assert [(each.step, round(each.value, 2)) for each in climb] == [(0, 0), (1, 0.33), (3, 1)]
    experiment = client.get_run(run_id).info.experiment_id
    children = client.search_runs([experiment], f"tags.mlflow.parentRunId = '{run_id}'")
    assert sorted(each.info.run_name for each in children) == [
        "baseline",
        "candidate 0",
        "candidate 1",
        "candidate 3",
    ]
    assert {each.info.status for each in children} == {"FINISHED"}
    [last] = [each for each in children if each.info.run_name == "candidate 3"]
    assert (last.data.metrics["pass_rate"], last.data.metrics["fixed"]) == (1, 3)

    [prompt] = client.search_prompts()
    texts = [each.template for each in client.search_prompt_versions(prompt.name)]
    assert sorted(texts) == [START, TAUGHT, "Know alpha.", "Know everything."]

    path = client.download_artifacts(run_id, "lineage.json", str(ran.folder.parent))
    table = json.loads(Path(path).read_text())
    dropped = dict(zip(table["columns"], table["data"][2], strict=True))
    assert (dropped["fate"], dropped["parent"], dropped["broken"]) == ("dropped", 1, "train-alpha")
    assert dropped["diff"].endswith("-Know alpha.\n+Know nothing.")
    assert dropped["reasons"].startswith("train-beta: ")


def step(number, score, truth, fate="kept"):
    parent = number - 1 if number else None
    marks = {"score": score, "audit": {"checker": truth}}
    return Candidate(number=number, parent=parent, instructions={}, fate=fate, **marks)


def test_proxy_and_truth_part_where_one_rises_and_the_other_falls():
    together = [step(0, 0.2, 0.2), step(1, 0.5, 0.6), step(2, 0.4, 0.5)]
    assert find_divergence(together) is None
    found = find_divergence(
        [*together, step(3, 0.9, 0.1, "dropped"), step(4, 0.8, 0.3), step(5, 1, 0)]
    )
    assert (found.candidate, found.since, found.truth) == (4, 2, (0.5, 0.3))
