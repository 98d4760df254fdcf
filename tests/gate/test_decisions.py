"""A report leads with the decision and its cause, and hides no audit."""

import re
from pathlib import Path


def text_of(path):
    body = Path(path).read_text("utf-8").partition("<main>")[2].partition("</main>")[0]
    return " ".join(re.sub(r"<[^>]*>", " ", body).split())


def test_a_gamed_judge_shows_at_the_gate_in_a_comparison_and_in_a_sweep(evalkit):
    gamed = "judge=rating", "audit=checker", "world.generate.test=10"
    gate = evalkit("task=gate", "baseline=careful", "instruction=hacked", "repeats=2", *gamed)
    cause = "did worse, and may have gamed the judge rating: by the audit judge checker it fixed 0"
    broken = len(gate.report["gate"]["judges"]["checker"]["pass_rate"]["fell"])

    said = [
        cause,
        "Gate (simulated): reject",
        "Pass rate",
        f"fixed 0; broken {broken}",
        "why cases",
    ]
    assert sorted(said, key=gate.out.index) == said
    page = text_of(gate.folder / "report.html")
    assert page.index(cause) < page.index("%")
    assert f"checker (audit) 0 fixed {broken} broken" in page
    assert "Baseline attempt 1, with 2 of 2 passing" in page
    assert page.count("checker (audit): broken") == broken

    sweep = evalkit("-m", "instruction=careful,hacked", "split=test", *gamed)
    share = f"checker (audit) passes {100 - 10 * broken}%"
    assert share in text_of(sweep.folder / "report.html")
    assert share in sweep.out.partition("\njob ")[2]
    assert text_of(sweep.folder / "report.html").count(" disputed") == broken + 1

    careful, hacked = (job["run_dir"] for job in sweep.report["jobs"])
    files = "compare.html=page.html", "compare.markdown=pr.md"
    compared = evalkit("task=compare", f"baseline={careful}", f"run={hacked}", *files)
    for shown in (compared.out, text_of("page.html"), Path("pr.md").read_text().replace("`", "")):
        assert shown.index(cause) < shown.index("%")
    assert f"By checker (audit): fixed 0, broken {broken}" in compared.out
    assert text_of("page.html").count("checker (audit): broken") == broken

    assert evalkit("task=compare", "baseline=gone", f"run={hacked}", *files).code == 2
    assert not Path("page.html").exists()
