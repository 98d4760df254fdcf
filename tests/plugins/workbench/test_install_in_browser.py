"""From a failing case to an installed gain and back, with no terminal after the start."""

import re
import subprocess
import sys
import threading

import pytest

from support import library

pytestmark = [pytest.mark.browser, pytest.mark.slow]

PATIENCE = 180_000
LOAD = (
    "from google.adk.cli.utils.agent_loader import AgentLoader\n"
    "print(AgentLoader('.').load_agent('library').instruction)"
)


def test_the_library_from_a_failing_case_to_an_installed_gain(evalkit, server, browse):
    evalkit.folder = library.copy_to(evalkit.folder, whole=True)
    source, think = evalkit.folder / "agent.py", library.play_until_taught()
    before, asked, freed = source.read_bytes(), threading.Event(), threading.Event()

    def hold_the_coach(request):
        if library.is_coaching(request):
            asked.set()
            freed.wait(PATIENCE / 1000)
        return think(request)

    def read_as_adk_web():
        line = [sys.executable, "-c", LOAD]
        return subprocess.check_output(line, cwd=evalkit.folder.parent, text=True)

    def press(name, within=None):
        (within or page).get_by_role("button", name=name).first.click()

    def see(text):
        page.get_by_text(text).locator("visible=true").first.wait_for()

    def go(screen):
        page.get_by_role("navigation").get_by_role("link", name=screen, exact=True).click()
        page.wait_for_load_state()

    def try_case():
        go("Try")
        page.get_by_label("Or pick a case").select_option("hold")
        with page.expect_navigation():
            press("Try this case")
        assert page.get_by_label("Or pick a case").input_value() == "hold"
        return page.locator("#live:not([data-running]) h2 .mark").inner_text()

    server.brain = hold_the_coach
    with evalkit.spawn("task=serve", "serve.port=0") as process:
        try:
            links = (re.search(r"http://\S+", line) for line in process.stdout)
            page = (seen := browse(next(filter(None, links))[0])).page
            page.context.set_default_timeout(PATIENCE)
            page.get_by_role("button", name="Run the exam", exact=True).click()
            see("5 of 20 cases pass")
            assert try_case() == "failed"

            go("Improve")
            search = page.get_by_role("form", name="Search for a better instruction")
            search.get_by_label("Advice").fill("Stay brief.")
            search.get_by_label("The most answers").fill("2")
            press("See the cost", search)
            see("Set “The most answers to try” to")
            page.go_back()
            assert search.get_by_label("Advice").input_value() == "Stay brief."
            search.get_by_label("The most answers").fill("60")
            search.get_by_label("The texts that I tick").check()
            search.get_by_role("checkbox", name="Instruction of library").check()
            press("See the cost", search)
            see("about US$")
            assert "would measure the agent" not in page.content()
            press("Start")
            assert asked.wait(PATIENCE / 1000)
            press("Stop")
            see("Stopped.")
            freed.set()
            press("Resume")

            see("the agent needs this edit")
            see("needed by")
            see("Total cost: US$")
            assert source.read_bytes() == before

            cases = evalkit.folder / "evals/goals.csv"
            cases.write_text(cases.read_text().replace("polite and brief", "brief", 1))
            page.reload()
            see("This result is out of date")
            press("Run the gate again")
            press("Start")
            see("winner at the gate again")
            see("the agent needs this edit")
            press("Install, and make this edit")
            see("Installed.")
            assert try_case() == "passed" and library.MEND in read_as_adk_web()

            go("Exam")
            see("This result is old. Changed since: agent.py, the instruction of library.")
            go("Improve")
            page.get_by_role("link", name="See it, or roll it back").click()
            press("Roll back")
            see("Rolled back.")
            assert (source.read_bytes(), try_case()) == (before, "failed")
            assert (seen.errors, seen.refused) == ([], [])
        finally:
            freed.set()
            process.kill()
