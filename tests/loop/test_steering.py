"""`loop.advice` and `loop.keep`."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit import BadInput, Loop
from evalkit.config.compose import load
from evalkit.loop.guidance import read_guidance
from evalkit.loop.validation import find_passage
from support.school import candidates

LEGAL = "Refunds of up to 50 euros\nneed no approval."
BASELINE = {"clerk": f"Be kind. {LEGAL} Open 24/7.", "guard": "Be kind."}


def guidance(options):
    return read_guidance(options, BASELINE, BASELINE)


def test_advice_and_passages_are_words_or_files_beside_the_project_file(tmp_path, monkeypatch):
    (team := tmp_path / "team").mkdir()
    (team / "advice.md").write_text("Write in French.\r\n", encoding="utf-16")
    (team / "legal").write_text("Refunds of up to\n  50 euros need no approval.\n \nBe kind.\n")
    (team / "evalkit.yaml").write_text(
        "loop: {kind: workflow, advice: advice.md, keep: [legal, 24/7]}"
    )
    monkeypatch.chdir(tmp_path)
    config = "config=team/evalkit.yaml"

    read = guidance(load([config]).loop.options)
    assert read.advice == "Write in French."
    assert read.keep == {"clerk": [LEGAL, "Be kind.", "24/7"], "guard": ["Be kind."]}
    assert guidance(load([config, "loop.advice=Be brief."]).loop.options).advice == "Be brief."
    stored = load([config, "loop.advice=team/advice.md"]).stored()
    assert stored["loop"]["advice"] == str(team / "advice.md")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"advice": "my advice.txt"}, "loop.advice: there is no file my advice.txt"),
        ({"keep": "docs/legal"}, "loop.keep: there is no file docs/legal"),
        ({"advice": " "}, "loop.advice is empty"),
        ({"advice": "word " * 30_000}, "over the limit of 100,000 characters"),
        ({"keep": "up to 5"}, "'up to 5' is in no text that the loop starts from"),
    ],
)
def test_what_cannot_steer_is_refused(options, message):
    with pytest.raises(BadInput, match=message):
        guidance(Loop.Options(**options))


def test_a_candidate_that_touches_a_passage_is_refused_and_never_run(school, loop):
    Path("start.txt").write_text(LEGAL)
    Path("legal.txt").write_text(LEGAL)
    rewrapped = f"Know everything. {' '.join(LEGAL.split())}"
    school.coach(rewrapped.replace("50", "500"), rewrapped)
    ran = school.run(loop, "instruction=start.txt", "loop.keep=legal.txt")
    assert candidates(ran)[1].why == f"it loses or changes a passage of loop.keep: {LEGAL!r}"
    assert ran.report["loop"]["winner"] == rewrapped
    assert not any("500" in each.system for each in school.attempts)

    Path("legal.txt").write_text("need no approval")
    assert "its loop changed" in school.evalkit(f"resume={ran.folder}").out


@given(st.lists(st.text("ab1.(é界", min_size=1), min_size=1), st.sampled_from([" ", "\n", " \t "]))
def test_a_passage_is_found_however_it_is_wrapped_but_only_in_whole_words(words, space):
    passage = " ".join(words)
    assert find_passage(passage, f"Before. {space.join(words)} After.")[0].split() == words
    assert not find_passage(f"{passage} 5", f"{passage} 50")
