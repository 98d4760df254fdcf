"""Cases and stubs as a person meets them: a real server, real child processes, and Chromium."""

import re

import pytest

from support.workbench import open_workbench

pytestmark = [pytest.mark.browser, pytest.mark.slow]


@pytest.fixture
def page(evalkit, support, browse):
    with evalkit.spawn("task=serve", "serve.port=0") as process:
        try:
            links = (re.search(r"http://\S+", line) for line in process.stdout)
            page = browse(next(filter(None, links))[0]).page
            page.context.set_default_timeout(90_000)
            yield page
        finally:
            process.kill()


def press(page, name, role="button"):
    page.get_by_role(role, name=name).locator("visible=true").first.click()


def see(page, text):
    page.get_by_text(text).locator("visible=true").first.wait_for()
    page.wait_for_load_state()


def test_from_a_missing_stub_to_a_corrected_case(page, evalkit):
    table, stubs = (evalkit.folder / "support/evals" / n for n in ("support.csv", "tools.yaml"))
    stubs.write_text(stubs.read_text().replace("  - returns: {status: not found}\n", ""))

    press(page, "Try", "link")
    page.get_by_label("Type a message").fill("Where is Q7?")
    press(page, "Send")
    press(page, "Add the stub", "link")
    page.get_by_label("The tool answers").fill('{"status": "lost"}')
    press(page, "Save stub")
    press(page, "Try again")
    page.get_by_text("Save as a new case").click()
    page.get_by_label("Name").fill("lost")
    press(page, "Save case")
    see(page, "Saved as lost in support.csv. It joins train")

    press(page, "Open the case", "link")
    page.get_by_label("It must mention").fill("sorry")
    page.get_by_label("Critical").check()
    table.write_text(
        table.read_text().replace("Where is Q7?,split:train,", "And Q7?,split:train,Q7")
    )
    press(page, "Save")
    see(page, "was changed in its file")
    page.reload()
    see(page, "Not saved. The file has: Q7")
    assert page.get_by_role("button", name="Try this case").is_disabled()
    assert page.get_by_label("Critical").is_checked()
    press(page, "Save")
    see(page, "Corrected lost")
    assert "lost,And Q7?,split:train,sorry," in table.read_text()

    press(page, "Open the case", "link")
    before = table.read_bytes()
    press(page, "Delete")
    press(page, "Undo")
    see(page, "lost is back")
    assert table.read_bytes() == before

    table.write_bytes(before + "# crème brûlée\n".encode("cp1252"))
    press(page, "lost", "link")
    page.get_by_label("It must mention").fill("ごめん")
    press(page, "Save")
    press(page, "Move the cases to an evalset")
    see(page, "The cases are now in support.evalset.json")


def test_a_question_that_the_exam_has_is_not_saved_twice(page, evalkit):
    [known, *_] = open_workbench(evalkit.folder).workbench.project.cases.splits["val"]

    press(page, "Try", "link")
    page.get_by_label("Type a message").fill(known.turns[0].user)
    press(page, "Send")

    see(page, f"The case {known.id}, in val, asks the same, so this cannot be saved")
    assert not page.get_by_text("Save as a new case").count()
    page.locator(".notice a[href*='cases?open=']").click()
    see(page, "It must mention")
    assert page.get_by_label("The user's message").input_value() == known.turns[0].user


def test_adk_web_has_icons_and_its_chat_outlasts_an_edit(page, evalkit):
    stubs = evalkit.folder / "support/evals/tools.yaml"
    page.goto(page.url.replace("/exam", "/dev-ui/"))
    box = page.locator("textarea.chat-input-box")
    edits = {"Friday": "Friday", "Saturday": "Saturday", "}": "not valid YAML"}
    for day, answer in edits.items():
        stubs.write_text(re.sub("Friday|Saturday", day, stubs.read_text()))
        box.fill("Where is A2?")
        box.press("Enter")
        see(page, answer)

    clipped = (
        "icons => icons.filter(e => e.scrollWidth > 1.5 * e.clientHeight).map(e => e.innerText)"
    )
    icons = page.locator("mat-icon:visible")
    assert icons.count() > 5 and icons.evaluate_all(clipped) == []
