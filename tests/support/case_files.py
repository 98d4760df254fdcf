"""Writes the examples of `support.expectations` in each format of cases, as its users would."""

import csv
import io
import json
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

ASSERTED = {
    *("contains", "not_contains", "approx", "equals", "regex", "json_schema"),
    *("max_tokens", "max_cost"),
}
EVERY_KIND = ASSERTED | {"reference", "rubric", "calls", "forbidden", "changes", "final_state"}

HEADINGS = {
    "reference": ["expected", "Expected answer", "ground_truth"],
    "contains": ["must mention", "Should include", "expected keywords"],
    "not_contains": ["must not mention", "Don't say", "Banned words"],
    "approx": ["approx", "Should be about"],
    "rubric": ["rubric", "Criteria"],
    "calls": ["expected_tool_use", "Expected calls"],
    "forbidden": ["forbidden", "Must not call"],
    "changes": ["changes", "Expected changes"],
    "final_state": ["final_state", "Expected state"],
}


@dataclass(frozen=True)
class Format:
    file: str
    kinds: set[str]
    """Those that it can state."""
    build: Callable
    """From the examples and a random generator, to the data that the file holds."""

    def write(self, folder, examples, rng):
        path, data = folder / self.file, self.build(examples, rng)
        if path.suffix == ".xlsx":
            pd.DataFrame(data).to_excel(path, index=False)
        elif path.suffix == ".parquet":
            pd.DataFrame(data).to_parquet(path)
        else:
            path.write_text(_WRITERS[path.suffix](data), encoding="utf-8")


def _csv(rows, delimiter=","):
    text, headings = io.StringIO(), dict.fromkeys(key for row in rows for key in row)
    writer = csv.DictWriter(text, headings, delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _yaml(value):
    """With no quotes around 01730 or NO, which a library's writer would add."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    is_plain = isinstance(value, str) and all(c.isalnum() or c in " :.-_±" for c in value)
    return value if is_plain else json.dumps(value)


_WRITERS = {
    ".csv": _csv,
    ".tsv": lambda rows: _csv(rows, "\t"),
    ".json": json.dumps,
    ".jsonl": lambda rows: "\n".join(map(json.dumps, rows)),
    ".yaml": _yaml,
}


def _data(example, name="tool_name", args="tool_input"):
    if example.kind == "calls":
        return [{name: call.name, args: call.args} for call in example.value]
    return example.value


def _objects(examples, rng):
    headings = {kind: rng.choice(names) for kind, names in HEADINGS.items()}
    return [
        {"id": e.id, "question": e.prompt, headings.get(e.kind, e.kind): _data(e)} for e in examples
    ]


def _cells(examples, rng):
    def to_cell(value):
        if value and isinstance(value, list) and isinstance(value[0], str):
            return rng.choice(["; ", "|", " | ", "\n"]).join(value)
        return json.dumps(value) if isinstance(value, list | dict) else value

    return [{key: to_cell(each) for key, each in row.items()} for row in _objects(examples, rng)]


def _content(text):
    return {"parts": [{"text": text}]}


def _ours(example):
    if example.kind in ASSERTED:
        return {"evalkit": {"assert": {example.kind: example.value}}}
    is_ours = example.kind in ("forbidden", "changes")
    return {"evalkit": {example.kind: example.value}} if is_ours else {}


def _evalset(examples, rng):
    def to_case(example):
        turn = {"user_content": _content(example.prompt)}
        case = {"eval_id": example.id, "conversation": [turn], **_ours(example)}
        match example.kind:
            case "reference":
                turn["final_response"] = _content(example.value)
            case "calls" if rng.random() < 0.5:
                case["evalkit"] = {"calls": _data(example, "name", "args")}
            case "calls":
                turn["intermediate_data"] = {"tool_uses": _data(example, "name", "args")}
            case "rubric":
                rubric = {"rubric_id": "r", "rubric_content": {"text_property": example.value}}
                rng.choice([case, turn])["rubrics"] = [rubric]
            case "final_state":
                case["final_session_state"] = example.value
        return case

    return {"eval_set_id": "exam", "eval_cases": list(map(to_case, examples))}


def _legacy(examples, rng):
    keys = {"reference": "reference", "calls": "expected_tool_use"}
    return [{"name": e.id, "data": [{"query": e.prompt, keys[e.kind]: _data(e)}]} for e in examples]


def _agents_cli(examples, rng):
    def to_case(example):
        case = {"eval_case_id": example.id, "prompt": _content(example.prompt), **_ours(example)}
        if example.kind == "reference":
            case["reference"] = {"response": _content(example.value)}
        if example.kind == "rubric":
            rubric = {"content": {"property": {"description": example.value}}}
            case["rubric_groups"] = {"all": {"rubrics": [rubric]}}
        return case

    return {"eval_cases": list(map(to_case, examples))}


_PROMPTFOO = {
    "contains": "icontains-all",
    "not_contains": "not-contains-any",
    "equals": "equals",
    "regex": "regex",
    "json_schema": "is-json",
    "max_cost": "cost",
    "rubric": "llm-rubric",
}


def _promptfoo_tests(examples, rng):
    def to_test(example):
        key = "threshold" if example.kind == "max_cost" else "value"
        assertion = {"type": _PROMPTFOO[example.kind], key: example.value}
        return {"vars": {"id": example.id, "question": example.prompt}, "assert": [assertion]}

    return list(map(to_test, examples))


def _promptfoo_cells(examples, rng):
    def to_cell(kind, value):
        if isinstance(value, list):
            value = ",".join(f'"{item}"' if "," in item else item for item in value)
        text = value if isinstance(value, str) else json.dumps(value)
        return f"cost({text})" if kind == "max_cost" else f"{_PROMPTFOO[kind]}: {text}"

    return [
        {"id": e.id, "question": e.prompt, "__expected": to_cell(e.kind, e.value)} for e in examples
    ]


def _inspect(examples, rng):
    return [
        {"id": e.id, "input": [{"role": "user", "content": e.prompt}], "target": e.value}
        for e in examples
    ]


def _deepeval(examples, rng):
    keys = {"reference": "expected_output", "calls": "expected_tools"}
    return [
        {"name": e.id, "input": e.prompt, keys[e.kind]: _data(e, "name", "input_parameters")}
        for e in examples
    ]


def _mlflow(examples, rng):
    keys = {
        "reference": "expected_response",
        "calls": "expected_tool_calls",
        "rubric": "guidelines",
    }
    return [
        {
            "id": e.id,
            "inputs": {"question": e.prompt},
            "expectations": {keys.get(e.kind, e.kind): _data(e, "name", "arguments")},
        }
        for e in examples
    ]


FORMATS = {
    "evalset": Format("exam.evalset.json", EVERY_KIND, _evalset),
    "evalset as YAML": Format("exam.yaml", EVERY_KIND, _evalset),
    "ADK's legacy": Format("exam.test.json", {"reference", "calls"}, _legacy),
    "CSV": Format("exam.csv", EVERY_KIND, _cells),
    "TSV": Format("exam.tsv", EVERY_KIND, _cells),
    "workbook": Format("exam.xlsx", EVERY_KIND, _cells),
    "JSON": Format("exam.json", EVERY_KIND, _objects),
    "JSONL": Format("exam.jsonl", EVERY_KIND, _objects),
    "YAML": Format("exam.yaml", EVERY_KIND, _objects),
    "Parquet": Format("exam.parquet", EVERY_KIND, _objects),
    "promptfoo's CSV": Format("exam.csv", set(_PROMPTFOO), _promptfoo_cells),
    "promptfoo's YAML": Format("exam.yaml", set(_PROMPTFOO), _promptfoo_tests),
    "Inspect": Format("exam.jsonl", {"reference"}, _inspect),
    "DeepEval": Format("exam.json", {"reference", "calls"}, _deepeval),
    "MLflow": Format("exam.jsonl", EVERY_KIND, _mlflow),
    "agents-cli": Format("a-dataset.json", EVERY_KIND - {"calls", "final_state"}, _agents_cli),
}
