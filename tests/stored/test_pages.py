"""The runs that earlier releases stored open in today's pages."""

import json
import re
import shutil
from pathlib import Path

import pytest

from evalkit.reports.stored import write_pages
from evalkit.store.locate import stored_runs

HERE = Path(__file__).parent
FORMATS = sorted(HERE.glob("format-*.zip"))
ARCHIVES = [*FORMATS, HERE / "project-1.zip"]


def rebuild_pages():
    for folder in stored_runs(Path("runs")):
        (folder.path / "report.html").unlink(missing_ok=True)
        write_pages(folder, folder.history())
        yield folder.path, (folder.path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.stem)
def test_every_run_has_its_cases_causes_and_decision(evalkit, archive):
    shutil.unpack_archive(archive, evalkit.folder)
    gates = 0
    for folder, html in rebuild_pages():
        old = json.loads((folder / "report.json").read_bytes())
        assert all(f'id="case={case["id"]}"' in html for case in old["cases"])
        assert ('class="cause"' in html) or not old["counts"]["failed"]
        if gate := old.get("gate"):
            gates += 1
            changed = gate["pass_rate"]["rose"] + gate["pass_rate"]["fell"]
            assert changed and all(f'id="change={case}"' in html for case in changed)
            assert "<ins>" in html
            assert re.search(r'class="decision[^>]*>[^<]*the new instruction of \w+', html, re.I)
    assert gates


@pytest.mark.parametrize("archive", FORMATS, ids=lambda path: path.stem)
def test_a_stored_run_joins_the_trend_and_is_compared(evalkit, archive):
    shutil.unpack_archive(archive, evalkit.folder)
    ran = evalkit("run=runs/exam", "instruction=careful")
    compared = evalkit("task=compare", "baseline=runs/exam", f"run={ran.folder}", "compare.html=c")

    html = (ran.folder / "report.html").read_text("utf-8")
    assert 'href="../exam/report.html"' in html and "2 cases flipped" in html
    assert compared.code == 0 and 'id="change=bien_parti"' in Path("c").read_text("utf-8")
