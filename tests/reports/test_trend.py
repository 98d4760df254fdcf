"""A run's page sets it beside earlier runs, and only beside those that it should."""

import re
import shutil

from evalkit.reports import trend
from evalkit.reports.stored import write_pages
from evalkit.store.folder import RunFolder
from evalkit.store.result import RunResult
from support import own


def section(ran):
    html = (ran.folder / "report.html").read_text("utf-8")
    return html.partition('<section id="trend">')[2].partition("</section>")[0]


def earlier(ran):
    return re.findall(r'href="\.\./([^/]+)/report.html"', section(ran))


def flipped(ran):
    return re.findall(r'href="#case=(\w+)"', section(ran))


def test_runs_of_a_name_or_of_the_same_cases_show_their_cost_and_flips(evalkit, server):
    def examine(name, wrong, *, edited="Say c"):
        server.brain = lambda asked: "No." if asked.text[-1] in wrong else "Hello."
        cases = [own.case("a", "Say a"), own.case("b", "Say b"), own.case("c", edited)]
        prices = "model=gemini", "model.price_in=1000", "model.price_out=1000"
        return own.examine(evalkit, None, "judge=comparator", f"name={name}", *prices, cases=cases)

    first, second = examine("other", "b"), examine("nightly", "ac")
    third = examine("nightly", "", edited="Now say c")

    assert (earlier(first), earlier(second)) == ([], [first.folder.name])
    assert flipped(second) == ["a", "c", "b"]
    assert f"{first.report['model']['cost']:.4f}" in section(second)
    assert "21% to 94%" in section(second)
    # Under the same id, an edited case is another case.
    assert (earlier(third), flipped(third)) == ([second.folder.name], ["a"])
    assert "<td>cases" in section(third)

    # Rebuilt later, and from runs that have no summary, it is the same.
    before = section(second)
    (first.folder / "summary.json").unlink()
    write_pages(RunFolder(second.folder), RunFolder(second.folder).history())
    assert section(second) == before


def test_simulated_sealed_and_unrelated_runs_stay_out(evalkit, request):
    small = "world.generate.test=3"
    gate = evalkit("task=gate", "instruction=careful", "name=nightly", small)
    evalkit("cases=p1")
    evalkit("judge=rating")
    train = evalkit("name=nightly", small)
    assert earlier(train) == []
    assert earlier(evalkit("split=test", small)) == [gate.folder.name]
    assert earlier(evalkit("world=dinner")) == [train.folder.name]

    request.getfixturevalue("server").brain = lambda _: "No idea."
    real = evalkit("name=nightly", small)
    assert not real.report["model"]["simulated"]
    assert earlier(real) == []


def test_few_of_very_many_folders_are_opened(evalkit, monkeypatch):
    first = evalkit("name=nightly", "cases=p1")
    home = first.folder.parent
    first.folder.rename(home / "20200101-000000-nightly-aaaaaa")
    for n in range(1000):
        (home / f"20210101-{n:06}-other-bbbbbb").mkdir()
    damaged = shutil.copytree(home / "20200101-000000-nightly-aaaaaa", home / "damaged")
    (damaged / "results.jsonl").write_text("{\n")
    ran = evalkit("name=nightly", "cases=p1")
    assert earlier(ran) == ["20200101-000000-nightly-aaaaaa"]

    folder, opened = RunFolder(ran.folder), []
    monkeypatch.setattr(trend, "RunFolder", lambda path: opened.append(path) or RunFolder(path))
    assert len(trend.find_trend(folder, RunResult.read(folder))) == 2
    assert len(opened) == trend.MOST_SEARCHED + 1
