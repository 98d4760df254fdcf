"""No address of the workbench shows a case of the test split."""

import html
import re

from evalkit.config import compose
from support.shop_desk import MEND
from support.workbench import act, examine_draft, words, write_draft


def read_split(name, *overrides):
    spec = compose.load(overrides).world
    return spec.part(spec.options).cases(name)


def test_no_page_shows_a_sealed_case(start, support, evalkit, server):
    sealed, seen = read_split("test"), read_split("val")[0]
    (evalkit.folder / "new.txt").write_text(MEND)
    (evalkit.folder / "labels.csv").write_text(f"id,label\n{sealed[-1].id},right\n")
    whole, other = evalkit().folder, evalkit("instruction=new.txt").folder
    gate = evalkit("task=gate", "instruction=new.txt").folder
    only_test = evalkit("split=test").folder
    calibrated = evalkit("task=calibrate", f"run={whole}", "calibrate.labels=labels.csv")
    assert calibrated.report["calibration"]["judges"]["assertions"]["disagreements"]
    client = start()
    names = [each.name for each in (whole, other, gate, only_test, calibrated.folder)]

    paths = ["/try", "/runs", f"/compare?run={whole.name}&run={other.name}"]
    paths += [f"/{each}" for n in names for each in (f"runs/{n}/report.html", f"review/{n}")]
    paths += [f"/review/{whole.name}/labels"]
    (whole / "labels.jsonl").write_text(f'{{"id": "{sealed[-1].id}", "label": "right"}}')
    pages = {path: client.get(path) for path in paths}
    queue = [client.get(f"/review/{whole.name}?at={n}") for n in range(1, 33)]

    assert {page.status_code for page in pages.values()} == {200}
    assert sum(page.status_code == 200 for page in queue) == 32 - len(sealed)
    everything = html.unescape(" ".join(page.text for page in [*pages.values(), *queue]))
    assert seen.turns[0].user in everything
    assert [case.id for case in sealed if case.turns[0].user in everything] == []
    assert not re.search(rf"\b{sealed[-1].id}\b", everything)
    assert f"Left out here: {len(sealed)} sealed" in words(pages[f"/runs/{whole.name}/report.html"])
    assert "Decision:" in words(pages[f"/runs/{gate.name}/report.html"])
    assert client.get(f"/compare?run={gate.name}&run={only_test.name}").status_code == 400

    unknown, hidden = (client.post("/try", json={"case": each}) for each in ("?", sealed[0].id))
    assert (hidden.status_code, hidden.text) == (404, unknown.text)
    label = {"case": sealed[0].id, "repeat": 0, "label": "right"}
    assert client.post(f"/review/{whole.name}", json=label).status_code == 404


def test_cases_too_few_to_split_keep_back_those_that_will_be_sealed(
    start, support, server, evalkit
):
    sealed = {case.turns[0].user for case in read_split("test")}
    table = evalkit.folder / "support/evals/support.csv"
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:9]))
    client = start()
    write_draft(client, MEND)

    page = examine_draft(client, "all")

    asked = {request.text for request in server.requests}
    assert 0 < len(asked) < 8 and not asked & sealed
    assert "The comparison's finding" in words(page)
    assert "Too few cases" in words(act(client, "/improve", loop="gepa"))
