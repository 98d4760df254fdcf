"""Review, teaching and Runs as a person uses them, in Chromium."""

import json
import re
import shutil
import socket

import pytest

from support.browser import enter, go, press, see
from support.classroom import open_project

pytestmark = [pytest.mark.browser, pytest.mark.slow]


def test_from_notes_and_labels_to_an_adopted_rubric_and_back(evalkit, server, serve, browse):
    room = open_project(evalkit.folder, server, "judge: {auto: , rubric: {file: rubric.txt}}\n")
    before, labels = room.project.read_text(), evalkit().folder / "labels.jsonl"
    seen, page = enter(browse, serve("mlflow.enabled=false")[1])
    go(page, "Review")
    first, other = page.url + "?at=1", page.context.new_page()
    other.goto(first)

    page.get_by_label("Note").fill("Typed, then left at once.")
    go(page, "Runs")
    other.get_by_label("Note").fill("From another tab.")
    other.locator("#note-state", has_text=re.compile(r"^Saved\.$")).wait_for()
    other.close()
    go(page, "Review")
    total = int(re.search(r"of (\d+)", page.locator(".marking [role=status]").inner_text())[1])
    for done in range(1, total + 1):
        page.keyboard.press("w" if "promise" in page.locator(".agent").inner_text() else "r")
        see(page, f"· {'all' if done == total else done} labelled")
        page.wait_for_load_state()
    page.goto(first)
    page.route("**/review/*", lambda route: route.abort(), times=1)  # the first save fails
    page.get_by_label("Note").press("Control+End")
    page.keyboard.insert_text(" And later.")
    see(page, "Not saved yet")
    page.reload()
    page.locator("#note-state", has_text=re.compile(r"^Saved\.$")).wait_for()
    note = json.loads(labels.read_text().splitlines()[0])["note"]
    assert all(note.count(each) == 1 for each in ("left at once", "another tab", "And later"))

    page.get_by_role("link", name="Teach the judge").first.click()
    for button in ("See the cost", "Start", "Adopt it"):
        press(page, button)
    see(page, "In use.")
    assert "rubrics/rubric-1.yaml" in room.project.read_text()
    press(page, "Undo this rubric")
    see(page, "Adopt it")
    assert (room.project.read_text(), seen.refused) == (before, [])


def test_the_answer_is_in_view_runs_compare_across_pages_and_mlflow_starts(evalkit, serve, browse):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    newest = evalkit("cases=p1", f"ui.port={port}", mlflow=True).folder
    for n in range(31):
        shutil.copytree(newest, newest.with_name(f"2020-{n:02}"))
    process, link = serve("world=dinner")
    _, page = enter(browse, link)

    go(page, "Review")
    for size in ({"width": 390, "height": 740}, {"width": 1280, "height": 720}):
        page.set_viewport_size(size)
        assert page.locator(".agent").first.bounding_box()["y"] < size["height"] - 150

    go(page, "Runs")
    page.get_by_role("checkbox", name=newest.name).check()
    press(page, "Older")
    page.get_by_role("checkbox", name="2020-00").check()
    press(page, "Compare")
    see(page, " against ")

    go(page, "Runs")
    mlflow = f"http://127.0.0.1:{port}/"
    page.context.route(f"{mlflow}**", lambda route: route.fulfill(body="Its page."))
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Open", exact=True).first.click()
    try:
        press(opened.value, "Start MLflow")
        opened.value.wait_for_url(re.compile(rf"^{mlflow}#/experiments/\d+/runs/\w+"))
    finally:
        process.terminate()  # which stops MLflow too
        process.wait(60)
