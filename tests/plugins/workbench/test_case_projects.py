"""A new case finds its file and its judges, however the project names them."""

from pathlib import Path

import pytest

from evalkit.config import compose
from evalkit.job.selection import build_world
from support.workbench import act


def test_a_judge_is_added_without_losing_the_options_of_the_others(start, support, evalkit):
    project = evalkit.folder / "evalkit.yaml"
    project.write_text(project.read_text() + "judge: {assertions: {max_seconds: 20}}\n")
    client = start("world=evalset", "world.path=support/evals/support.csv")
    act(client, "/cases/new", name="n", **{"message-1": "Hi", "reference-1": "Which order?"})
    assert "judge: {assertions: {max_seconds: 20}, reference: {}}" in project.read_text()
    assert evalkit("cases=n").report["cases"][0]["verdicts"].keys() == {"assertions", "reference"}


@pytest.mark.parametrize(("named", "file"), [([], "b.csv"), (["world.train=all/a.csv"], "a.csv")])
def test_a_new_case_joins_train_in_a_folder_and_in_a_file_named_for_it(start, support, named, file):
    Path("all").mkdir()
    for name in "ab":
        rows = (f"{name}{n},Ask {name}{n},x\n" for n in range(12))
        Path(f"all/{name}.csv").write_text("id,prompt,contains\n" + "".join(rows))
    sources = ["world.path=all", *named]
    before = build_world(compose.load(sources)).locate_cases()

    act(start(*sources), "/cases/new", name="n", contains="x", **{"message-1": "Hi"})

    after = build_world(compose.load(sources)).locate_cases()
    assert after == before | {"n": (Path("all", file).absolute(), "train")}


def test_a_bundled_world_takes_no_case_that_it_would_not_run_or_not_judge(start, evalkit):
    client = start("world=dinner")
    held_out = client.workbench.project.cases.splits["val"][0].opening
    for message, why in [("Hello", "not check the case's right answer"), (f"{held_out} Ta", "val")]:
        typed = {"name": "n", "message-1": message, "reference-1": "Fine."}
        assert why in client.post("/cases/new", json=typed).text
    assert not list(evalkit.folder.glob("*.evalset.json"))
    assert client.get("/cases").status_code == 200
