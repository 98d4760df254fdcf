"""Changing a file of cases: the change reads back, and all else stays as it was typed."""

import csv
import io
import json
import random

import pytest

from evalkit import BadInput, Case
from evalkit.core.assertions import Assertions
from evalkit.core.case import ExpectedCall, Turn
from evalkit.evalsets import read_evalset
from evalkit.evalsets.editing.case_file import CaseFile
from evalkit.evalsets.editing.documents import edit_document
from evalkit.evalsets.editing.text_file import ChangedMeanwhile, Unwritable

PIECES = [
    *("=1+1", "+47 123", "-5", "@home", "#1", "a, b", "a; b", "a|b", 'say "hi"', "it's", "é", "no"),
    *("two\nlines", "tab\there", "1.10", "null", "{x}", "[1]", "key: value", "\\d", "order", "- x"),
]

TURN = {"userContent": {"parts": [{"text": "Hi"}]}, "invocationId": "KEEP-1"}
EVALSET = {
    "evalSetId": "KEEP-2",
    "evalCases": [
        {"evalId": "a", "_comment": "KEEP-3", "conversation": [TURN]},
        {"evalId": "b", "conversation": [{"user_content": {"parts": [{"text": "Café"}]}}]},
    ],
}
FILES = {
    "comma.csv": (
        'KEEP-1, a title\nid,question,category,tags,_note\n# KEEP-2\na,Hi,x,y,"KEEP-3"\n\n'
        'b,"Café, é",,,\n# KEEP-4'
    ),
    "semicolon.csv": "sep=;\nid;prompt;contains 1;contains 2;owner\na;Hi;x;y;KEEP-1\nb;Café\n",
    "tabs.tsv": "id\tprompt\t_note\na\tHi\tKEEP-1\nb\tCafé\t\n",
    "rows.jsonl": '// KEEP-1\n{"id":"a","prompt":"Hi","_n":"KEEP-2"}\n\n{"id":"b","prompt":"é"}',
    "rows.json": '[{"id":"a","prompt":"Hi"},\n {"_comment": "KEEP-1"},\n {"id":"b","prompt":"é"}]',
    "rows.yaml": (
        "# KEEP-1\n- id: a\n  prompt: |\n    Hi\n  # KEEP-2\n  tags: [x] # KEEP-3\n\n# KEEP-4\n"
        "- {id: b, prompt: Café}\n"
    ),
    "set.evalset.json": json.dumps(EVALSET, indent="\t", ensure_ascii=False),
}
ENCODINGS = [("utf-8", ""), ("utf-8", "\ufeff"), ("utf-16-be", "\ufeff"), ("cp1252", "")]


def invent(rng, name):
    def text():
        return " ".join(rng.sample(PIECES, rng.randint(1, 3)))

    def lines():
        return list({text().replace("\n", " ") for _ in range(rng.randint(0, 2))})

    calls = rng.choice([None, [], [ExpectedCall(name="find", args={"id": text(), "n": True})]])
    phrases = Assertions(contains=sorted(lines()), not_contains=sorted(lines()))
    fields = {"tags": sorted(lines()), "critical": rng.random() < 0.3}
    fields |= {"assertions": phrases if phrases != Assertions() else None}
    fields |= {"changes": rng.choice([None, {}, {"/a/b": text()}])}
    if rng.random() < 0.3:
        scenario = {"starting_prompt": text(), "conversation_plan": text()}
        return Case(id=name, turns=[], scenario=scenario, calls=calls, **fields)
    turn = Turn(user=text(), reference=rng.choice([None, text()]), calls=calls)
    return Case(id=name, turns=[turn], **fields)


def describe(cases):
    found = [case.model_dump() for case in cases]
    for each in found:
        each["tags"].sort()
        (each["assertions"] or {"contains": []})["contains"].sort()
    return found


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", FILES)
def test_any_run_of_changes_reads_back_and_keeps_the_rest(tmp_path, name, seed):
    rng, path = random.Random(f"{name}{seed}"), tmp_path / name
    (encoding, mark), newline = ENCODINGS[seed], rng.choice(["\n", "\r\n"])
    path.write_bytes((mark + FILES[name].replace("\n", newline)).encode(encoding))
    cases = read_evalset(path)

    for step in range(12):
        file, place = CaseFile(path), rng.randrange(len(cases))
        if step % 3 == 0:
            cases.append(invent(rng, f"new {step}"))
            file.add(cases[-1:]).apply()
        elif place == 0:  # which has the notes
            cases[0] = cases[0].model_copy(update={"tags": invent(rng, "").tags or ["x"]})
            file.replace({0: cases[0]}).apply()
        elif step % 3 == 1:
            cases[place] = invent(rng, cases[place].id)
            file.replace({place: cases[place]}).apply()
        else:
            file.remove(place).apply()
            assert describe(read_evalset(path)) == describe(cases[:place] + cases[place + 1 :])
            CaseFile(path).restore(place, file.entries[place]).apply()
        assert describe(read_evalset(path)) == describe(cases)

    text = path.read_bytes().decode(encoding)
    assert text.startswith(mark + FILES[name][:1])
    assert text.count("KEEP") == FILES[name].count("KEEP")
    if name.endswith("sv"):
        delimiter = {"comma.csv": ",", "semicolon.csv": ";", "tabs.tsv": "\t"}[name]
        cells = [c for row in csv.reader(io.StringIO(text), delimiter=delimiter) for c in row]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    else:
        assert text.count("\n") == text.count(newline) and ("\r" in text) == (newline != "\n")


@pytest.mark.parametrize("name", FILES)
def test_a_case_that_is_added_and_removed_leaves_the_same_bytes(tmp_path, name):
    (path := tmp_path / name).write_text(FILES[name])
    CaseFile(path).add([Case(id="c", turns=[Turn(user="Bye")])]).apply()
    CaseFile(path).remove(2).apply()
    assert path.read_text() == FILES[name]


def test_a_corrected_row_keeps_the_id_that_its_old_words_gave_it(tmp_path):
    (path := tmp_path / "one.csv").write_text("prompt\nHello, you\nBye\n")
    first, second = read_evalset(path)
    CaseFile(path).replace({1: second.model_copy(update={"turns": [Turn(user="Later")]})}).apply()
    assert path.read_text() == f'prompt,id\n"Hello, you",\nLater,{second.id}\n'
    assert read_evalset(path)[0] == first


@pytest.mark.parametrize(
    ("name", "content", "turns", "why"),
    [
        ("a.csv", b"prompt\nHi\n", ["one", "two"], "several turns"),
        ("a.csv", "prompt\nCafé crème\n".encode("cp1252"), ["日本"], "has no '日'"),
        ("a.json", b'[{"query": "Hi"}]', ["one"], "older format"),
        ("a.parquet", b"", ["one"], "only reads"),
    ],
)
def test_what_a_format_would_lose_is_refused(tmp_path, name, content, turns, why):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(Unwritable, match=why):
        CaseFile(path).add([Case(id="c", turns=[Turn(user=each) for each in turns])])


def test_writing_follows_a_link_keeps_the_mode_and_yields_to_an_editor(tmp_path):
    (real := tmp_path / "real.csv").write_text("prompt\nHi\nBye\nAgain\n")
    real.chmod(0o600)
    (link := tmp_path / "link.csv").symlink_to(real)
    CaseFile(link).remove(0).apply()
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o600

    late = CaseFile(link).remove(0)
    real.write_text("prompt\nEdited\n")
    with pytest.raises(ChangedMeanwhile):
        late.apply()
    assert real.read_text() == "prompt\nEdited\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# note\n", "# note\nfind:\n  - returns: 2\n"),
        ("find:\n  # - returns: {}\nb: 1\n", "find:\n  - returns: 2\n  # - returns: {}\nb: 1\n"),
        ("find:\n- returns: 1.10 # x\n", "find:\n- returns: 1.10 # x\n- returns: 2\n"),
        (
            "find:\n  times: 1 # x\n  returns: 1\n",
            "find:\n  - times: 1 # x\n    returns: 1\n  - returns: 2\n",
        ),
        ("{b: 1} # x", "{b: 1, find: [{returns: 2}]} # x"),
    ],
)
def test_yaml_keeps_its_comments_and_its_style(tmp_path, before, after):
    def add(data):
        own = (data or {}).get("find") or []
        return (data or {}) | {"find": [*(own if isinstance(own, list) else [own]), {"returns": 2}]}

    (path := tmp_path / "tools.yaml").write_text(before)
    edit_document(path, add).apply()
    assert path.read_text() == after


def test_a_value_that_an_alias_shares_is_not_changed_in_both_places(tmp_path):
    (path := tmp_path / "a.yaml").write_text("a: &x {n: 1}\nb: *x\n")
    with pytest.raises(BadInput, match="aliases"):
        edit_document(path, lambda data: data | {"a": {"n": 2}})
