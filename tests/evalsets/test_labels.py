import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit._util.errors import BadInput
from evalkit.evalsets.labels import read_labels

CASES = ["p1", "é2", "3"]


def read(folder, name, content, repeats=1):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return {key: grade.score for key, grade in read_labels(path, CASES, repeats).items()}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,label\np1,pass\né2,fail\n3,\n"),
        (
            "a.csv",
            "My labels\n\nCase ID;Status;Label (y/n)\r\np1;failed;Y\r\né2;passed;n\r\n;;\r\n",
        ),
        ("a.csv", ",id,correct\n0,p1,1.0\n1,é2,0.0\n2,3.0,NaN\n".encode("cp1252")),
        ("a.txt", "id\tpassed\np1\tTRUE\ne\u03012\tFALSE\n".encode("utf-16")),
        ("a.json", '{"_comment": "mine", "p1": true, "é2": {"label": "wrong"}, "3": null}'),
        ("a.json", '{"labels": [{"id": "p1", "label": 1}, {"caseId": "é2", "label": 0}]}'),
        ("a.jsonl", '\ufeff{"id": "p1", "label": "right"}\n\n{"id": "é2", "label": false}'),
        ("a.json", '{"id": "p1", "label": "right"}\n{"id": "é2", "label": false}'),
    ],
)
def test_labels_read_the_same_however_they_were_saved(tmp_path, name, content):
    assert read(tmp_path, name, content) == {("p1", 0): 1, ("é2", 0): 0}


@pytest.mark.parametrize(
    ("content", "repeats", "complaint"),
    [
        ("", 1, "holds no label"),
        ("id,grade\np1,pass\n", 1, "line 1: expected a 'label'"),
        ("id,label\n", 1, "holds no label"),
        ("id,label\np1,0.5\n", 1, "line 2: cannot read the label '0.5'"),
        ("id,label\nP1,pass\n", 1, "Did you mean 'p1'"),
        ("id,label\np1,pass\np1,fail\n", 1, "opposite label at line 2"),
        ("id,label,label\np1,pass,fail\n", 1, "two columns"),
        ("id,label\np1,pass,fail\n", 1, "expected 2 cells"),
        ("id,label\np1,pass\n", 2, "'repeat' column"),
        ("id,repeat,label\np1,2,pass\n", 2, "from 0 to 1"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_mend(tmp_path, content, repeats, complaint):
    with pytest.raises(BadInput, match=complaint):
        read(tmp_path, "a.csv", content, repeats)


PIECES = ["id", "label", "repeat", "p1", "pass", "0", *',;"\n{}[]:#', '"id"', '"label"', '"p1"']


@given(st.sampled_from(["a.csv", "a.json", "a.jsonl"]), st.lists(st.sampled_from(PIECES)))
def test_any_file_gives_labels_or_a_message(tmp_path_factory, name, pieces):
    try:
        labels = read(tmp_path_factory.getbasetemp(), name, "".join(pieces))
    except BadInput as problem:
        assert name in str(problem)
    else:
        assert labels and {case for case, _ in labels} <= set(CASES)
