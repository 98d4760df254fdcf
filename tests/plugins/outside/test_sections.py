import pytest

from evalkit.parts.registry import installed
from evalkit.parts.section import RESERVED_NAMES
from evalkit.store.folder import RunFolder
from evalkit.store.records import Note
from support.command import ROOT

MANUAL = (ROOT / "docs/plugins.md").read_text("utf-8").partition("## A report section")[2]
LENGTHS = MANUAL.partition("```python\n")[2].partition("```")[0]
HOSTILE = "<script>alert(1)</script> [bold]\\x1b[2J"


def page(ran):
    return (ran.folder / "report.html").read_text("utf-8")


def test_the_manuals_section_is_in_every_report(evalkit, plug_in, tmp_path, monkeypatch):
    plug_in("acme", {"mine": "acme_plugin"}, LENGTHS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    ran = evalkit.wait(evalkit.spawn("judge=checker", "cases=[p1,p2]", mlflow=True))
    lengths = {case["id"]: len(case["response"]) for case in ran.report["cases"]}
    longest = max(lengths.values())
    assert ran.report["lengths"] == {"longest": longest, "cases": lengths}
    sentence = f"The longest answer has {longest} characters."
    assert sentence in ran.out and sentence in page(ran)
    assert f"<td>p2<td>{lengths['p2']}" in page(ran)
    metrics = ran.mlflow().get_run(ran.report["mlflow"]["run_id"]).data.metrics
    assert metrics["lengths/longest"] == longest


@pytest.mark.parametrize("text", [f'"{HOSTILE}"', f'__import__("markupsafe").Markup("{HOSTILE}")'])
def test_its_text_stays_text(evalkit, plug_in, text):
    source = LENGTHS.replace("yield Table(", f"yield {text}\n        yield Table(")
    plug_in("acme", {"mine": "acme_plugin"}, source.replace('"case", ', f"{text}, "))
    ran = evalkit("judge=checker", "cases=p1")
    assert ran.out.count(HOSTILE) == 2
    assert page(ran).count("&lt;script&gt;alert(1)") == 2 and "<script>alert" not in page(ran)


@pytest.mark.parametrize("value", ["1 / 0", "object()", "float('nan')"])
def test_a_broken_section_costs_no_other_report(evalkit, plug_in, value):
    plug_in("acme", {"mine": "acme_plugin"}, LENGTHS.replace("max(cases.values())", value))
    ran = evalkit("judge=checker", "cases=p1")
    assert ran.out.count("The reports lack the section lengths") == 1
    assert ran.statuses.keys() == {"p1"} and "lengths" not in ran.report and "p1" in page(ran)


def test_a_note_outlives_its_plugin(evalkit):
    first = evalkit("judge=checker", "cases=p1")
    with RunFolder(first.folder).journal() as journal:
        journal.append(Note(topic="word_limit", data={"advice": "Be <brief>."}))
    ran = evalkit(f"resume={first.folder}")
    assert ran.report["word_limit"] == {"advice": "Be <brief>."}
    assert "Word limit" in page(ran) and "Be &lt;brief&gt;." in page(ran)


def test_a_section_cannot_replace_a_field_of_the_report(evalkit, plug_in):
    plug_in("acme", {"mine": "acme_plugin"}, LENGTHS.replace('"lengths"', '"pass_rate"'))
    ran = evalkit("judge=checker", "cases=p1")
    assert "failed to load" in ran.out and isinstance(ran.report["pass_rate"], float)
    assert ran.report.keys() - installed().sections.keys() <= RESERVED_NAMES
