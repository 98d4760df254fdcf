"""What the pages say of results that are worse, old, partial or gamed, in Chromium."""

import re
import threading

import pytest

from support.browser import PATIENCE, enter, go, press, see
from support.school import School
from support.shop_desk import MEND

pytestmark = [pytest.mark.browser, pytest.mark.slow]


def test_a_worse_draft_is_called_worse_until_a_prompt_file_changes(evalkit, support, serve, browse):
    source, prompt = (evalkit.folder / "support" / n for n in ("agent.py", "texts/system.md"))
    prompt.parent.mkdir()
    prompt.write_text(f"Help. {MEND}")
    with source.open("a") as code:
        code.write(
            "root_agent.instruction = (Path(__file__).parent / 'texts/system.md').read_text()\n"
        )
    seen, page = enter(browse, serve("mlflow.enabled=false")[1])

    go(page, "Edit")
    page.locator(".editor textarea").fill("Help.")
    page.get_by_label("Cases", exact=True).select_option("train")
    press(page, "Run the exam")
    press(page, "Start")
    see(page, "The draft instruction of support did worse: it fixed 0")
    assert page.get_by_label("Cases", exact=True).input_value() == "train"

    go(page, "Review")
    page.keyboard.press("w")
    see(page, "· 1 labelled")

    prompt.write_text("Help them.")
    go(page, "Edit")
    see(page, "This result is old")
    press(page, "Run the exam")
    see(page, "This is for two exams")
    press(page, "Start")
    see(page, "it fixed 0 and broke 0")

    go(page, "Review")
    see(page, "You have 1 label")
    go(page, "Runs")
    page.get_by_role("row", name=re.compile(r"live .*train, \d+ cases")).nth(1).wait_for()
    assert (seen.errors, seen.refused) == ([], [])


def test_the_gate_calls_a_draft_worse_that_only_breaks_two_cases(evalkit, server, serve, browse):
    school = School(evalkit, server)
    school.agent("root_agent = Agent(name='pupil', model=MODEL, instruction='Know everything.')")
    _, page = enter(browse, serve(*school.arguments, "mlflow.enabled=false")[1])

    go(page, "Edit")
    page.locator(".editor textarea").fill("Know alpha, beta and gamma.")
    see(page, "Saved.")
    go(page, "Improve")
    press(page.get_by_role("form", name="Test my draft"), "See the cost")
    press(page, "Start")

    see(page, "The draft instruction of pupil did worse: it fixed 0 and broke 2 of 5 cases.")
    assert not page.get_by_role("button", name="Install").count()


def test_a_saved_case_runs_and_a_stopped_exam_is_partial(server, support, serve, browse):
    _, page = enter(browse, serve("mlflow.enabled=false", "concurrency=1")[1])
    page.get_by_label("Type a message").fill("Where is A1?")
    press(page, "Send")
    page.get_by_text("Save as a new case").click()
    page.get_by_label("Name").fill("unrefunded")
    page.get_by_label("The right answer").fill("")
    page.get_by_label("It must mention").fill("kettle")
    page.get_by_label("Or the calls").fill("refund")
    press(page, "Save case")
    see(page, "Saved as unrefunded")

    think, asked, freed = server.brain, threading.Event(), threading.Event()

    def hold_the_last_case(request):
        if request.text == "Where is A1?":
            asked.set()
            freed.wait(PATIENCE / 1000)
        return think(request)

    server.brain = hold_the_last_case
    try:
        go(page, "Exam")
        page.get_by_role("button", name="Run the exam", exact=True).click()
        assert asked.wait(PATIENCE / 1000)
        go(page, "Edit")
        press(page, "Run the exam")
        press(page, "Start")
        page.locator(".refusal", has_text="running").wait_for()
        go(page, "Exam")
        press(page, "Stop")
        see(page, "Only part of the exam")
        see(page, "Stopped.")
    finally:
        freed.set()
    press(page, "Resume")

    see(page, "cases pass")
    assert "refund" in page.locator("#failures summary", has_text="unrefunded").inner_text()


def test_the_warning_of_a_gamed_judge_is_in_view_on_a_phone(evalkit, serve, browse):
    evalkit("experiment=optimize_proxy")
    _, page = enter(browse, serve("world=dinner")[1])
    page.set_viewport_size({"width": 390, "height": 740})

    go(page, "Runs")
    page.locator("tbody th a").first.click()

    assert page.get_by_text("gamed").first.bounding_box()["y"] < 400
