"""A loop that was stopped and resumed ends as one that never was."""

import signal
import threading
from collections import Counter

import pytest

from support.school import WORDS, candidates, is_coaching
from support.server import Hang


def add_a_word(brief):
    failed = [each["conversation"][0]["user"] for each in brief["attempts"] if not each["passed"]]
    return f"{brief['instruction']} Know {min(failed).split()[-1]}."


def asked(server):
    return Counter((each.system, each.text) for each in server.requests)


@pytest.fixture(scope="module")
def unbroken_runs():
    return {}


@pytest.fixture
def unbroken(school, loop, unbroken_runs):
    """Each loop's run to its end, made once."""
    school.coach(add_a_word)
    if loop not in unbroken_runs:
        arguments = [loop, *(["loop.budget=24", "loop.minibatch=2"] if loop == "loop=gepa" else [])]
        ran = school.run(*arguments)
        unbroken_runs[loop] = arguments, ran, asked(school.server)
        school.server.requests.clear()
        assert sum(word in ran.report["loop"]["winner"] for word in WORDS) >= 2
    return unbroken_runs[loop]


def test_capped_again_and_again_it_repeats_no_call(school, unbroken):
    arguments, whole, requests = unbroken
    ran, stops = school.run(*arguments, "limits.calls=4"), 0
    while ran.code == 3 and stops < 20:
        assert "limits.calls" in ran.out
        ran, stops = school.evalkit(f"resume={ran.folder}"), stops + 1
    assert stops >= 4
    assert ran.code == 0, ran.out
    assert asked(school.server) == requests
    assert ran.report["loop"] == whole.report["loop"]
    assert candidates(ran) == candidates(whole)
    assert ran.statuses == whole.statuses


@pytest.mark.slow
def test_ctrl_c_gets_through_a_waiting_coach(school, unbroken):
    arguments, whole, requests = unbroken
    waiting = threading.Event()
    # The hang outlasts the wait for the process, so only a prompt exit passes.
    school.coach(add_a_word, lambda brief: waiting.set() or Hang(600), add_a_word)
    process = school.evalkit.spawn(*school.arguments, *arguments, "limits.timeout=600")
    try:
        assert waiting.wait(200)
    finally:
        process.send_signal(signal.SIGINT)
        ran = school.evalkit.wait(process)
    assert ran.code == 130, ran.out
    assert "Traceback" not in ran.out
    in_flight = school.server.requests.pop()
    assert is_coaching(in_flight)

    [folder] = {each.parent for each in school.evalkit.folder.glob("runs/*/run.json")} - {
        whole.folder
    }
    resumed = school.evalkit(f"resume={folder}")
    assert resumed.report["loop"] == whole.report["loop"]
    assert asked(school.server) == requests


def test_a_resume_refuses_other_loop_options(school):
    ran = school.run("loop=gepa", "limits.calls=2")
    refused = school.evalkit(f"resume={ran.folder}", "loop=gepa", "loop.minibatch=1")
    assert refused.code == 2
    assert "its loop changed" in refused.out
