from pathlib import Path

import pytest

from support.school import School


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
