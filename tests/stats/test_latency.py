"""The agent's time, apart from evalkit's waits."""

from contextvars import copy_context
from types import SimpleNamespace

import pytest

from evalkit._util import stopwatch
from evalkit._util.stopwatch import Stopwatch, waiting
from evalkit.core.transcript import Exchange, ModelCall, ToolCall, Transcript
from evalkit.stats.latency import summarise_latency


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0)
    monkeypatch.setattr(stopwatch, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def branch(make):
    """Starts a stopwatch as a parallel task would, and gives the function that ends it."""
    context = copy_context()
    watch = context.run(lambda: make().__enter__())
    return lambda: context.run(watch.__exit__)


def test_waits_and_failed_tries_come_off_every_stopwatch_around_them(clock):
    with Stopwatch() as attempt, Stopwatch() as call:
        with waiting():
            clock.now += 5
        with Stopwatch() as failed:
            clock.now += 3
            failed.discard()
        clock.now += 2
    assert [(each.seconds, each.waited) for each in (attempt, call)] == [(2, 8), (2, 8)]


def test_a_wait_stays_in_while_a_parallel_branch_works(clock):
    with Stopwatch() as attempt:
        end_wait, end_work = branch(waiting), branch(Stopwatch)
        clock.now += 2
        end_work()
        clock.now += 3
        end_wait()
    assert (attempt.seconds, attempt.waited) == (2, 3)


def test_only_the_block_in_which_a_call_may_have_ended_is_in_doubt(clock):
    def block(seconds):
        clock.now += seconds
        attempt.note_block(seconds)

    with Stopwatch() as attempt:
        block(7)  # it was ready to go on
        with Stopwatch():
            block(1)
            attempt.note_idle()  # no reply had come, so the model worked through that block
            clock.now += 1
        with Stopwatch():
            block(3)
            attempt.note_idle()
            block(2)
    assert (attempt.seconds, attempt.waited, attempt.blocked) == (5, 7, 2)


def transcript(seconds, *, tool=None, stubbed=None, error=None, **call):
    reply = ModelCall(model="m", started=100, ended=100 + seconds, **call)
    calls = [ToolCall(name="t", seconds=tool, stubbed=stubbed)]
    turn = Exchange(user="q", model_calls=[reply], tool_calls=calls)
    waits = {"waited": reply.waited, "blocked": reply.blocked}
    return Transcript(turns=[turn], latency=seconds + (tool or 0), error=error, **waits)


def test_the_median_and_the_95th_percentile():
    found = summarise_latency(transcript(n + 7, waited=7, tool=2 * n) for n in range(1, 41))
    assert (found.models["m"].median, found.models["m"].p95) == (20.5, 38)
    assert (found.tools["t"].median, found.tools["t"].p95) == (41, 76)
    assert found.attempt.model_dump() == {"timed": 40, "untimed": 0, "median": 61.5, "p95": 114}


def test_what_says_nothing_of_speed_is_counted_and_left_out():
    found = summarise_latency(
        [
            transcript(2, stubbed="stub"),
            transcript(0.001, cached=True),
            transcript(2, stubbed="cache"),
            transcript(2, error="The model failed."),
            transcript(5, blocked=4.9),
        ]
    )
    assert found.attempt.model_dump() == {"timed": 1, "untimed": 4, "median": 2, "p95": 2}
    assert found.models["m"].model_dump() == {"timed": 3, "untimed": 2, "median": 2, "p95": 2}
    assert found.tools == {}
    assert summarise_latency([]).attempt.median is None
