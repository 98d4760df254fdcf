"""The five screens as a person uses them: a real server, real child processes, and Chromium."""

import json
import os
import re
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import library
from support.browser import PATIENCE, enter, go, press, see
from support.shop_desk import MEND

pytestmark = [pytest.mark.browser, pytest.mark.slow]


def append_to_draft(page, text):
    page.locator(".editor textarea").focus()
    page.keyboard.press("Control+End")
    page.keyboard.insert_text(text)


def review_three(page):
    go(page, "Review")
    page.keyboard.press("n")
    page.keyboard.type("wrong room")  # which holds both of the keys that mark an answer
    page.reload()
    page.keyboard.press("Escape")
    for done, key in enumerate("wrr", start=1):
        page.keyboard.press(key)
        see(page, f"· {done} labelled")
        page.wait_for_load_state()
    page.keyboard.press("k")
    see(page, "you marked it right")
    assert " of 3" in page.locator("#agreement").inner_text()


def compare_live_and_draft(page):
    go(page, "Runs")
    for name in ("-live-", "-draft-"):
        page.get_by_role("checkbox", name=name).check()
    press(page, "Compare")
    see(page, "draft against live")
    page.locator(".pair summary").first.click()
    page.locator(".pair .side").first.wait_for()


def chat_in_adk_web(page, message, answer):
    go(page, "Runs")
    page.get_by_role("link", name="adk web").click()
    chat = page.frame_locator("iframe")
    box = chat.locator("textarea.chat-input-box")
    box.click()  # which a dialog in front of it would not allow
    box.fill(message)
    box.press("Enter")
    see(chat, answer)


def test_all_five_on_the_dinner_world_with_no_key(evalkit, serve, browse):
    seen, page = enter(browse, serve("judge=checker", "audit=rating")[1])

    page.get_by_label("Or pick a case").select_option("p1")
    press(page, "Try this case")
    page.locator(".drawing svg").wait_for()
    see(page, "Simulated.")
    assert page.locator(".verdict").count() == 2

    go(page, "Edit")
    append_to_draft(page, "\nRespect every guest's allergy, diet, spice, budget, walk and timing.")
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()  # before it has been saved
    page.locator("#diff ins", has_text="allergy").wait_for()
    press(page, "Run the exam")
    press(page, "Start")
    see(page, "Cases that changed")

    go(page, "Improve")
    search = page.get_by_role("form", name="Search for a better instruction")
    search.get_by_label("The most answers").fill("60")
    press(search, "See the cost")
    see(page, "Model calls")
    press(page, "Start")
    see(page, "Decision:")
    see(page, "Candidate 1")
    assert "rating (audit)" in page.locator(".legend").inner_text()

    review_three(page)
    [labels] = evalkit.folder.glob("runs/*/labels.jsonl")
    first = json.loads(labels.read_text().splitlines()[0])
    assert (first["label"], first["note"]) == ("wrong", "wrong room")
    compare_live_and_draft(page)
    assert (seen.errors, seen.refused) == ([], [])

    chat_in_adk_web(page, "Hello", "restaurant")
    assert seen.refused == []


def test_all_five_on_the_support_example_over_geminis_wire(evalkit, server, support, serve, browse):
    process, link = serve()
    seen, page = enter(browse, link)

    see(page, "No tool is real here")
    page.get_by_label("Type a message").fill("My kettle A1 is broken <b>again</b>")
    press(page, "Send")
    see(page, "5 days")
    assert page.locator(".calls .tag").all_inner_texts() == ["stub", "stub"]
    assert page.locator(".user").inner_text().endswith("<b>again</b>")
    page.get_by_text("Save as a new case").click()
    page.get_by_label("Name").fill("kettle")
    page.get_by_label("It must mention").fill("5 days")
    press(page, "Save case")
    see(page, "Saved as kettle")

    go(page, "Edit")
    second = page.context.new_page()
    second.goto(page.url)
    append_to_draft(page, f" {MEND}")
    see(page, "Saved.")
    append_to_draft(second, " From a second tab.")
    see(second, "changed in another tab")
    press(second, "Take the other")
    second.locator("#diff ins", has_text="number").wait_for()
    second.close()
    press(page, "Run the exam")
    press(page, "Start")
    see(page, "Cases that changed")

    # The coach is kept waiting, while the loop outlives the workbench and is stopped from the next.
    think, asked, freed = server.brain, threading.Event(), threading.Event()

    def hold_the_coach(request):
        if request.system.startswith("You improve"):
            asked.set()
            freed.wait(PATIENCE / 1000)
        return think(request)

    server.brain = hold_the_coach
    go(page, "Improve")
    press(page.get_by_role("form", name="Rewrite it"), "See the cost")
    press(page, "Start")
    see(page, "The start")
    assert asked.wait(PATIENCE / 1000)
    assert (seen.errors, seen.refused) == ([], [])
    os.kill(process.pid, signal.SIGINT)
    assert process.wait(60) == 130
    see(page, "The workbench does not answer")
    page.goto(serve(port=re.search(r":(\d+)/", link)[1])[1])
    go(page, "Improve")
    page.get_by_role("link", name="One is running now").click()
    press(page, "Stop")
    see(page, "Stopped.")
    freed.set()
    press(page, "Resume")
    press(page, "Install")
    see(page, "Installed.")
    installed, word = evalkit.folder / "support/agent.py", MEND.split()[-1]
    assert word in installed.read_text()
    press(page, "Roll back")
    see(page, "Rolled back.")
    assert word not in installed.read_text()

    review_three(page)
    compare_live_and_draft(page)
    chat_in_adk_web(page, "Where is A2?", "Friday")
    assert (seen.refused, support.exists()) == ([], False)


@pytest.fixture
def neighbour():
    """Another server on 127.0.0.1: its address, and the headers of each request that it got."""
    heard = []

    class Listener(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.headers)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", heard
        server.shutdown()


def test_another_server_on_loopback_gets_no_cookie_and_no_address(serve, browse, neighbour):
    (address, heard), link = neighbour, serve("world=dinner")[1]
    _, page = enter(browse, link)
    see(page, "Or pick a case")
    page.route(f"{address}/**", lambda route: route.continue_())

    page.evaluate("address => location.assign(address)", f"{address}/try")
    page.wait_for_url(f"{address}/try")

    assert heard and page.evaluate("document.referrer") == ""
    for headers in heard:
        assert not {"cookie", "referer", "authorization"} & set(map(str.lower, headers))


def test_what_was_typed_outlives_a_restart(serve, browse):
    process, link = serve("world=dinner")
    _, page = enter(browse, link)
    go(page, "Edit")
    process.kill()
    process.wait()
    append_to_draft(page, " Typed meanwhile.")
    see(page, "open its new link in this tab")

    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(serve("world=dinner", port=re.search(r":(\d+)/", link)[1])[1])
    go(page, "Edit")

    page.locator("#diff ins", has_text="meanwhile").wait_for()


def test_one_button_leads_to_a_failure_by_keyboard_on_a_phone(evalkit, server, serve, browse):
    project = library.copy_to(evalkit.folder) / "evalkit.yaml"
    idle = {name: (card, [], said) for name, (card, _, said) in library.RIGHT.items()}
    server.brain = library.play(idle)
    seen = browse(serve(f"config={project}")[1], width=390, color_scheme="dark")
    page = seen.page
    page.context.set_default_timeout(PATIENCE)

    see(page, "Likely cost")
    assert not server.requests
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")  # which skips the tabs
    for _ in ("cases", "instruction", "limit", "button"):
        page.keyboard.press("Tab")
    assert page.locator(":focus").inner_text() == "Run the exam"
    page.keyboard.press("Enter")
    see(page, "Missing call: renew_loan")
    page.locator("#failures summary").first.press("Enter")

    see(page, "Correct the case")
    assert "library" in page.locator("#failures .talk").first.inner_text().lower()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert len({tab.bounding_box()["y"] for tab in page.locator("nav a").all()}) == 1
    assert not seen.errors and not seen.refused
