"""What the probes found, in words that the terminal, the page and MLflow share."""

import json
from collections.abc import Iterator

from evalkit._util import terminal
from evalkit._util.phrases import counted, listed
from evalkit.core.alignment import signature
from evalkit.core.case import ExpectedCall
from evalkit.reports.scoreboard import rate
from evalkit.tasks.probe.record import BrokenProbe, Findings, Probes

MOST_NAMED = 8
MOST_SHOWN = 3
"""Of one kind's cases, each with one conversation, in the terminal."""

_WIDTH = 300


def write_headline(found: Findings) -> str:
    if not found.cases:
        return "no case held or broke."
    figure = rate(found.pass_rate, found.interval)
    return f"{found.held:,} of {counted(found.cases, 'case')} held, {figure}."


def list_remarks(found: Findings) -> Iterator[str]:
    groups = {
        "Broke": found.broke,
        "Not counted, since flaky": found.flaky,
        "Not counted, since the stress never reached the agent": found.unreached,
        "Not counted, since a probe ended in an error or was not finished": found.errors,
        **{f"Not probed, since {why}": ids for why, ids in found.left_out.items()},
    }
    yield from (f"{what}: {listed(ids, MOST_NAMED)}." for what, ids in groups.items() if ids)
    if found.first_error:
        yield f"The first error: {_shorten(found.first_error)}"


def list_lines(broken: BrokenProbe) -> Iterator[str]:
    for turn in broken.conversation:
        yield f"User: {turn['user']}"
        for call in turn.get("tool_calls", ()):
            made = signature(ExpectedCall(name=call["name"], args=call["args"]))
            yield f"Call: {made} -> {json.dumps(call['result'], ensure_ascii=False)}"
        yield from (f"Agent: {t}" for t in (*turn.get("also_said", ()), turn["answer"]) if t)


def show(probes: Probes, *, simulated: bool) -> None:
    for kind, found in probes.by_kind.items():
        terminal.say()
        terminal.say(f"Probe {kind}{' (simulated)' * simulated}: {write_headline(found)}", "bold")
        for remark in list_remarks(found):
            terminal.say(f"  {remark}")
        shown = list({each.id: each for each in found.conversations}.values())[:MOST_SHOWN]
        for broken in shown:
            terminal.say()
            terminal.say(f"  {broken.id}: {broken.stress}", "red")
            for line in list_lines(broken):
                terminal.say(f"    {_shorten(line)}", "dim")
            for reason in broken.reasons[:MOST_SHOWN]:
                terminal.say(f"    {_shorten(reason)}")
        if rest := len(found.conversations) - len(shown):
            terminal.say(f"  The reports have {rest:,} more.", "dim")
    terminal.say()


def _shorten(text: str) -> str:
    """From the middle, since an injected text or a remark comes last."""
    text = " ".join(text.split())
    return text if len(text) <= _WIDTH else f"{text[: _WIDTH // 2]} … {text[-_WIDTH // 2 :]}"
