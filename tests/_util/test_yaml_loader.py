"""YAML keeps what was typed: in cases, stubs, `when` and the project file."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from evalkit import BadInput
from evalkit._util.files import parse_yaml
from evalkit.cli.api import settings_for
from evalkit.core.stubs import read_stubs
from evalkit.evalsets import read_cases
from support.tools import by_case, results, sit, step, tool_case

TYPED = [
    *("16:45", "01730", "NO", "no", "on", "Off", "2026-01-31", "2026-01-31T10:00:00Z", "1.10"),
    *("1e3", "0x1F", "0o17", "1_000", "+4712345678", "0.00001", ".5", "-0", ".inf", "=", "1."),
]


def load(text):
    return parse_yaml(text, Path("a.yaml"))


@pytest.mark.parametrize("typed", [*TYPED, "True", "NULL", "true", "7", "1.5"])
def test_a_table_holds_the_characters_that_were_typed(tmp_path, typed):
    columns = ("id", "question", "expected", "must not mention", "equals", "tags")
    (tmp_path / "a.yaml").write_text("-" + "".join(f"\n  {each}: {typed}" for each in columns))
    (case,) = read_cases(tmp_path / "a.yaml")
    assert [case.id, case.turns[0].user, case.turns[0].reference] == [typed] * 3
    assert [*case.assertions.not_contains, case.assertions.equals, *case.tags] == [typed] * 3


@given(st.text("0123456789.:_-+exob", min_size=1, max_size=8).filter(lambda t: t[-1].isalnum()))
def test_whatever_looks_like_a_number_is_written_back_as_it_was_typed(typed):
    value = load(f"a: {typed}")["a"]
    assert (value if isinstance(value, str) else json.dumps(value)) == typed


def test_json_values_keep_their_types():
    read = load("[7, -3, 0, 1.5, 10.0, true, false, null, ~, '7', !!float 1.10]")
    assert json.dumps(read) == '[7, -3, 0, 1.5, 10.0, true, false, null, null, "7", 1.1]'


@given(st.lists(st.text() | st.sampled_from([*TYPED, "True", "~", "7", "Order #12"])))
def test_the_text_that_pyyaml_writes_reads_back(texts):
    read = load(yaml.safe_dump(texts))
    assert (read, set(map(type, read)) - {str}) == (texts, set())


def test_a_number_sign_does_not_cut_a_text_short():
    for text in ("a: 1\nb: Order #12 is late", "a: 1\nb: #1 choice"):
        with pytest.raises(BadInput, match=r"line 2, the # starts a comment. Put the text"):
            load(text)
    assert load("a: 'Order #12' #3\nb: x # 12\n#4\nc: y #z") == {
        "a": "Order #12",
        "b": "x",
        "c": "y",
    }


def test_what_is_computed_with_holds_numbers(tmp_path):
    (tmp_path / "a.yaml").write_text("""
    eval_cases:
      - eval_id: 1.10
        session_input: {state: {balance: 10.50, vip: True, country: NO}}
        conversation:
          - user_content: {parts: [{text: 16:45}]}
            intermediate_data: {tool_uses: [{name: pay, args: {amount: 12.50, zip: 01730}}]}
        evalkit:
          critical: yes
          assert: {contains: 12.50, max_cost: 0.10, json_schema: {multipleOf: 0.10}}
    """)
    (case,) = read_cases(tmp_path / "a.yaml")
    assert (case.id, case.turns[0].user, case.critical) == ("1.10", "16:45", True)
    assert case.state == {"balance": 10.5, "vip": True, "country": "NO"}
    assert case.turns[0].calls[0].args == {"amount": 12.5, "zip": "01730"}
    assert case.assertions.model_dump(exclude_defaults=True) == {
        "contains": ["12.50"],
        "max_cost": 0.1,
        "json_schema": {"multipleOf": 0.1},
    }


@pytest.mark.parametrize(
    ("typed", "fitting", "others"),
    [
        ("01730", ["01730", 1730], [984, "1730"]),
        ("12.50", ["12.50", 12.5], ["12.5", 12]),
        ("1e3", ["1e3", 1000], [1]),
        ("0x1F", ["0x1F", 31], ["31"]),
        ("1_000", ["1_000", 1000.0], [1]),
        ("16:45", ["16:45"], [1005]),
        ("NO", ["NO", False], [0, True, "no"]),
        ("on", ["on", True], [1, False]),
        ("True", [True], [1, "True"]),
        ("~", [None], ["~"]),
        ("7", [7, 7.0], ["7"]),
        ("'7'", ["7"], [7, 7.0]),
        ("[{at: 1.10}]", [[{"at": 1.1}], [{"at": "1.10"}]], [[], [{"at": 1.1, "b": 1}]]),
    ],
)
def test_when_fits_an_argument_of_either_type(typed, fitting, others):
    (stub,) = read_stubs(load(f"find: {{when: {{a: {typed}}}, returns: 1}}"))["find"]
    assert [each for each in fitting + others if stub.fits({"a": each})] == fitting
    assert not stub.fits({})


def test_a_stub_gives_the_model_what_was_typed(evalkit, server):
    stubs = f"""
    find:
      - when: {{order: 01730}}
        returns: {{typed: [{", ".join(TYPED)}], open: False, count: 3}}
        state: {{paid: 19.90}}
      - returns: another
    """
    cases = [tool_case("a", step("find", order="01730"))]
    body = "root_agent = llm('root', tools=[find])"
    ran = sit(evalkit, server, body, cases, "tools.stubs=t.yaml", files={"t.yaml": stubs})
    given = {"typed": TYPED, "open": False, "count": 3}
    assert server.requests[-1].tool_result["response"] == given
    assert results(by_case(ran)["a"]) == [(given, "stub")]
    assert read_stubs(load(stubs))["find"][0].state == {"paid": 19.9}


def test_the_project_file_reads_each_value_as_its_key_needs(evalkit):
    (evalkit.folder / "evalkit.yaml").write_text(
        "name: 1.10\ntags: [NO, 01730, True, 7]\nfail_under: 0.90\ncache: off\n"
        "seed: 010\nlimits: {tokens: 1_000_000, cost: 1e1}\n"
    )
    settings = settings_for()
    assert (settings.name, settings.tags) == ("1.10", ["NO", "01730", "True", "7"])
    assert (settings.fail_under, settings.cache, settings.seed) == (0.9, False, 10)
    assert (settings.limits.tokens, settings.limits.cost) == (1_000_000, 10)
