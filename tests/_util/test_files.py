import string

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from evalkit import BadInput
from evalkit._util import files
from support.own import write


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding, end):
    text = "Say «\xa0été\xa0».\nIt’s créée.\n"
    (tmp_path / "a").write_bytes(text.replace("\n", end).encode(encoding))
    assert files.read_text(tmp_path / "a", "the text") == text


@given(
    st.text(string.printable[:95] + "\néèüßñøÉ€£«»’“”–…\xa0", max_size=12),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_a_tiny_file_is_not_misread(tmp_path_factory, text, encoding):
    raw = text.encode(encoding)
    assume(encoding != "cp1252" or raw.decode(errors="ignore").isascii())  # or it is UTF-8 too
    path = tmp_path_factory.getbasetemp() / "tiny"
    path.write_bytes(raw)
    assert files.read_text(path, "the text") == text


@pytest.mark.parametrize("raw", ["Где заказ".encode("cp1251"), "é".encode() + b"\xe9 ok"])
def test_what_may_be_garbled_is_named(tmp_path, capsys, raw):
    (tmp_path / "a").write_bytes(raw)
    files.read_text(tmp_path / "a", "the text")
    assert "a is read as Windows-1252" in capsys.readouterr().err


@pytest.mark.parametrize("raw", ["こんにちは、".encode("shift_jis"), b"ab\0", b"\x89PNG\r\n\x1a\n"])
def test_what_is_not_text_is_refused(tmp_path, raw):
    (tmp_path / "a").write_bytes(raw)
    with pytest.raises(BadInput, match="Save the text as UTF-8"):
        files.read_text(tmp_path / "a", "the text")


def test_a_file_over_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "a").open("wb") as file:
        file.truncate(files.MAX_BYTES + 1)
    with pytest.raises(BadInput, match="limit of 256 MB"):
        files.read_text(tmp_path / "a", "the text")


@pytest.mark.parametrize("name", ["a.json", "a.yaml"])
def test_the_nesting_limit(tmp_path, name):
    def read(depth):
        (tmp_path / name).write_text("[" * depth + "]" * depth)
        return files.read_data(tmp_path / name, "the data")

    assert read(100)
    for depth in (101, 100_000):
        with pytest.raises(BadInput, match="limit of 100 levels"):
            read(depth)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "is empty"),
        ('```json\n{"a": }\n```', "line 2, column 7: not valid JSON"),
        ('{"a": 1,}', "line 1, column .*not valid JSON"),
        ('// note\n{"a": 1}', "line 1, column 1: not valid JSON"),
        ("{'a': 1}", "double quotes"),
        ('{"a": 1, "a": 2}', "gives 'a' twice"),
        ('["cut \\ud83d"]', "half a character"),
    ],
)
def test_broken_json_is_explained(tmp_path, text, message):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(BadInput, match=message):
        files.read_data(tmp_path / "a.json", "the data")


def test_repeated_comments_and_escaped_emoji_are_ordinary(tmp_path):
    (tmp_path / "a.json").write_text('{"_comment": 1, "_comment": 2, "a": "\\ud83d\\ude00"}')
    assert files.read_data(tmp_path / "a.json", "the data")["a"] == "😀"


def chain(first, link):
    """Twelve lines, each of which repeats the one before it nine times."""
    lines = (f"a{n}: &a{n} " + link % ", ".join([f"*a{n - 1}"] * 9) for n in range(1, 12))
    return "\n".join([f"a0: &a0 {first}", *lines])


@pytest.mark.parametrize(
    "text",
    [
        chain("[x]", "[%s]"),
        chain("[]", "[%s]"),
        chain("{x: 1}", "{<<: [%s]}"),
        f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 3000}]",
        "a: &a [*a]",
    ],
    ids=["lists", "empty lists", "merges", "long text", "circle"],
)
def test_aliases_that_expand_past_the_size_limit_are_refused(tmp_path, text):
    (tmp_path / "a.yml").write_text(text)
    with pytest.raises(BadInput, match=r"a\.yml: its aliases .* limit of 256 MB"):
        files.read_data(tmp_path / "a.yml", "the data")


def test_ordinary_aliases_are_read(tmp_path):
    (tmp_path / "a.yaml").write_text("a: &a {x: 1}\nb: {<<: *a, y: '*'}\nc: [*a, *a]")
    data = files.read_data(tmp_path / "a.yaml", "the data")
    assert data == {"a": {"x": 1}, "b": {"x": 1, "y": "*"}, "c": [{"x": 1}, {"x": 1}]}


def test_the_aliases_of_a_config_are_held_to_the_limit(evalkit):
    write(evalkit.folder, {"mine/experiment/big.yaml": chain("[x]", "[%s]")})
    ran = evalkit("--config-dir", "mine", "experiment=big")
    assert (ran.code, "big.yaml: its aliases" in ran.out) == (2, True)


def test_the_aliases_of_a_yaml_agent_are_held_to_the_limit(evalkit):
    write(evalkit.folder, {"bot/root_agent.yaml": chain("{x: 1}", "{<<: [%s]}")})
    ran = evalkit("world=dinner", "agent.path=bot")
    assert (ran.code, "root_agent.yaml: its aliases" in ran.out) == (2, True)
