from datetime import date

import pandas as pd
import pytest

from evalkit import BadInput
from evalkit.evalsets import parquet, read_cases
from evalkit.evalsets.labels import read_labels

ROWS = [
    {
        "prompt": "Late?",
        "must not mention": ["sorry, no", "voucher"],
        "critical": True,
        "expected_tool_use": [{"tool_name": "find", "tool_input": {"order": 12}}],
    },
    {
        "prompt": "Café?",
        "reference": "Oui",
        "expected_tool_use": [{"tool_name": "shops", "tool_input": {"city": "Nice"}}],
    },
    {"prompt": "Hi", "expected_tool_use": []},
]


@pytest.mark.oldest_adk
def test_a_frame_reads_the_same_from_parquet_as_from_jsonl(tmp_path):
    path, frame = tmp_path / "kind=a" / "exam[1].parquet", pd.DataFrame(ROWS, index=[7, 3, 5])
    path.parent.mkdir()
    frame.to_parquet(path)
    frame.to_json(tmp_path / "exam.jsonl", orient="records", lines=True)
    assert read_cases(path) == read_cases(tmp_path / "exam.jsonl")
    assert read_cases(path)[0].turns[0].calls[0].args == {"order": 12}


def test_a_date_is_its_iso_text(tmp_path):
    pd.DataFrame([{"prompt": "When?", "answer": date(2026, 3, 4)}]).to_parquet(tmp_path / "a.pq")
    assert read_cases(tmp_path / "a.pq")[0].turns[0].reference == "2026-03-04"


def test_labels_may_be_parquet(tmp_path):
    pd.DataFrame({"id": ["a", "b"], "label": [True, False]}).to_parquet(tmp_path / "a.parquet")
    labels = read_labels(tmp_path / "a.parquet", ["a", "b"], 1)
    assert [grade.score for grade in labels.values()] == [1, 0]


def test_refusals_give_the_true_reason(tmp_path, monkeypatch):
    path = tmp_path / "a.parquet"
    path.write_text("prompt\nHi\n")
    with pytest.raises(BadInput, match=r"a\.parquet cannot be read as Parquet"):
        read_cases(path)
    pd.DataFrame({"text": ["Hi"]}).to_parquet(path)
    with pytest.raises(BadInput, match="row 1: expected a 'prompt'"):
        read_cases(path)
    monkeypatch.setattr(parquet, "MAX_BYTES", 5)
    with pytest.raises(BadInput, match="unpacks to over the limit"):
        read_cases(path)
