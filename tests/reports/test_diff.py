"""Word diffs, as text and in the commands that show them."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalkit._util.redaction import reread_environment
from evalkit.loop import display as loop
from evalkit.loop.record import Candidate
from evalkit.reports import diff
from evalkit.reports.html.diff import page
from evalkit.reports.word_diff import compare, find_changes
from evalkit.store.folder import RunFolder


def shown(before, after):
    return diff.as_text(find_changes({"a": before}, {"a": after})).splitlines()[1:]


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        ("Be brief to guests.", "Be kind to guests.", ["! Be [-brief-]{+kind+} to guests."]),
        ("Be kind.", "Be so kind.\nAsk first.", ["! Be {+so +}kind.", "+ Ask first."]),
        ("- a\n- c", "- a\n- b\n- c", ["  - a", "+ - b", "  - c"]),
        ("Book a table.", "Never lie to us.", ["- Book a table.", "+ Never lie to us."]),
        ("", "Be kind.", ["+ Be kind."]),
        ("Be kind to all.", "Be kind\nto all.", ["! Be kind[- -]{+↵+}", "  to all."]),
        (
            "Be kind to all our\nguests.",
            "Be good to all our guests.\n\nAsk first.",
            ["! Be [-kind-]{+good+} to all our guests.", "+ ", "+ Ask first."],
        ),
        ("请在三天内退款。", "请在五天内退款。", ["! 请在[-三-]{+五+}天内退款。"]),
        ("ตอบสั้นเสมอ", "ตอบดีเสมอ", ["! ตอบ[-สั้น-]{+ดี+}เสมอ"]),
        ("हमेशा छोटा उत्तर दें", "हमेशा छोटी उत्तर दें", ["! हमेशा [-छोटा-]{+छोटी+} उत्तर दें"]),
        ("Say {x} now.", "Say {x} \x1b[2J now.", [r"! Say {x} {+\x1b[2J +}now."]),
    ],
)
def test_the_changed_words_are_marked(before, after, lines):
    assert shown(before, after) == lines


TEXTS = st.lists(st.sampled_from(["a ", "b", "so long ", ".", " ", "\n", "三", "ดี"]), max_size=30)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(TEXTS, TEXTS, TEXTS, TEXTS)
def test_both_texts_can_be_read_back(start, old, new, end):
    before, after = ("".join(start + middle + end) for middle in (old, new))
    pieces = [piece for line in compare(before, after) for piece in line.pieces]

    for text, other in ((before, "added"), (after, "removed")):
        read = "".join(each.text for each in pieces if each.kind != other)
        assert "".join(read.replace("↵", "").split()) == "".join(text.split())


def test_one_long_paragraph_shows_only_what_is_near_its_changes():
    before = " ".join(f"w{n}" for n in range(17_000))
    [line] = shown(before, before.replace(" w9 ", " nine ").replace(" w9000 ", " "))

    assert len(before) > 100_000 and len(line) < 400
    assert "w8 [-w9-]{+nine+} w10" in line and "w8999[- w9000-] w9001" in line


def test_a_long_text_without_spaces_is_aligned_too():
    before = "".join(chr(0x4E00 + n**3 % 9973) for n in range(100_000))
    [line] = shown(before, f"{before[:9]}あ{before[9:-9]}い{before[-9:]}")

    assert len(line) < 400 and "{+あ+}" in line and "{+い+}" in line
    assert [line[0] for line in shown(before, before[::-1].replace(before[1], "あ"))] == ["-", "+"]


def test_a_secret_is_masked_before_it_is_cut_into_words(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sk-live-4f9a-77c1")
    reread_environment()
    html = page("<b>", {"a": "Sign with sk-test-4f9a-77c1."}, {"a": "Sign with sk-live-4f9a-77c1."})
    monkeypatch.undo()
    reread_environment()

    assert "live-" not in html and "[redacted]" in html
    assert "<h1>&lt;b&gt;</h1>" in html


def test_the_gate_and_an_install_show_a_screenful_and_name_the_rest(evalkit):
    Path("old.txt").write_text("Book one table for the whole party tonight.")
    Path("new.txt").write_text("Book one round table for the whole party tonight.\n" + "x " * 9000)
    gated = evalkit("task=gate", "baseline=old.txt", "instruction=new.txt", "world.generate.test=2")
    installed = evalkit("task=install", f"run={gated.folder}", "install.force=true")

    for ran in (gated, installed):
        assert "! Book one {+round +}table" in ran.out
        assert 1000 < ran.out.count("x ") < 2100
        whole = ran.out.partition("The whole diff is in ")[2].splitlines()[0]
        assert "x " * 8999 in Path(whole).read_text("utf-8")


def test_a_loop_keeps_the_diff_of_a_huge_candidate_in_a_file(tmp_path, capsys):
    parent, child = (
        Candidate(number=n, instructions={"a": "Be kind." + "\nA rule." * 500 * n}, fate="kept")
        for n in (0, 1)
    )
    loop.show_proposal(child, parent, RunFolder(tmp_path))

    *shown, last = capsys.readouterr().out.splitlines()
    assert len(shown) < 45 and last.endswith("diffs/candidate-1.txt")
    assert (tmp_path / "diffs/candidate-1.txt").read_text("utf-8").count("+ A rule.") == 500
