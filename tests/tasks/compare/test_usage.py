from pathlib import Path

import pytest

from support.school import School


def test_costs_in_two_currencies_are_not_compared(evalkit, server):
    school, prices = School(evalkit, server), ("model.price_in=2", "model.price_out=2")
    old, new = (school.run(*prices, f"currency={code}").folder for code in ("EUR", "JPY"))
    ran = school.evalkit("task=compare", f"baseline={old}", f"run={new}")
    assert ran.report["compare"]["usage"]["cost"] is None
    assert "EUR 0." in ran.out and "JPY 0." in ran.out


def test_a_comparison_shows_the_change_in_cost(evalkit, server):
    school = School(evalkit, server)
    dear = school.run("model.price_in=2", "model.price_out=2")
    cheap = school.run("model.price_in=1", "model.price_out=1")
    ran = school.evalkit(
        "task=compare", f"baseline={dear.folder}", f"run={cheap.folder}", "compare.markdown=pr.md"
    )
    usage = ran.report["compare"]["usage"]
    assert usage["cost"]["after"] == pytest.approx(usage["cost"]["before"] / 2)
    assert usage["input_tokens"]["difference"] == 0
    assert "US$" not in ran.out  # the prices are the user's own
    assert "-50%" in ran.out and "| -50% |" in Path("pr.md").read_text("utf-8")
