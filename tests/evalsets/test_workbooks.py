"""A workbook's cells are read as the person who keeps it sees them."""

import re
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.styles import Font

from evalkit import BadInput
from evalkit.evalsets import read_cases, workbook
from evalkit.evalsets.labels import read_labels
from evalkit.evalsets.number_formats import format_value

MOMENT = datetime(2026, 3, 4, 15, 6, 7)
SHOWN = [
    (12, "General", "12"),
    (0.1 + 0.2, "General", "0.3"),
    (123456789012345, "General", "123456789012345"),
    (-0.00001, "@", "-0.00001"),
    (True, "General", "TRUE"),
    (12.5, "0.00", "12.50"),
    (2.675, "0.00", "2.68"),
    (-0.001, "0.00", "0.00"),
    (0.5, "#.0#", ".5"),
    (501, "00000", "00501"),
    (5550100, "000\\-0000", "555-0100"),
    (0.075, "0.0%", "7.5%"),
    (-1234.5, '"$"#,##0.00', "-$1,234.50"),
    (-1234, "#,##0_);[Red](#,##0)", "(1,234)"),
    (0, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$-"),
    (1234567, "#,##0.00\\ [$€-407]", "1,234,567.00 €"),
    (1234567, '0.0,,"M"', "1.2M"),
    (12345, "0.00E+00", "1.23E+04"),
    (99999, "0.00E+00", "1.00E+05"),
    (12345, "##0.0E+0", "12.3E+3"),
    (0.5, "# ?/?", "1/2"),
    (-3.14159, "# ??/??", "-3 14/99"),
    (2, "# ?/?", "2"),
    (MOMENT, '[$-411]ggge"年"m"月"d"日"', "令和8年3月4日"),
    (date(2026, 3, 4), "mm-dd-yy", "2026-03-04"),
    (MOMENT, "dd/mm/yyyy", "04/03/2026"),
    (MOMENT, "[$-F800]dddd\\,\\ mmmm\\ d\\,\\ yyyy", "Wednesday, March 4, 2026"),
    (MOMENT, "d-mmm-yy h:mm AM/PM", "4-Mar-26 3:06 PM"),
    (time(9, 5, 30), "mm:ss", "05:30"),
    (timedelta(hours=36, minutes=5), "[h]:mm", "36:05"),
    ("one_x000D_\ntwo", "General", "one\ntwo"),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "exam.xlsx"


def book(**sheets):
    made = openpyxl.Workbook()
    made.remove(made.active)
    for name, rows in sheets.items():
        sheet = made.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return made


def rewrite(path, old, new):
    """Edits the first sheet's XML, to hold what only a spreadsheet program writes."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts["xl/worksheets/sheet1.xml"]
    parts["xl/worksheets/sheet1.xml"] = parts["xl/worksheets/sheet1.xml"].replace(old, new)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


@pytest.mark.oldest_adk
def test_values_are_the_text_that_their_format_shows(path):
    made = book(Cases=[["prompt", "reference"], *(["Hi", value] for value, _, _ in SHOWN)])
    for row, (_, code, _) in enumerate(SHOWN, start=2):
        made["Cases"].cell(row, 2).number_format = code
    made.save(path)
    assert [case.turns[0].reference for case in read_cases(path)] == [text for *_, text in SHOWN]


def save_builtin(path, value, number, charset=None):
    made = book(Cases=[["prompt", "reference"], ["Hi", value]])
    made["Cases"]["B2"].font = Font(charset=charset)
    made["Cases"]["B2"]._style.numFmtId = number
    made.save(path)
    return path


@pytest.mark.parametrize(
    ("value", "number", "charset", "text"),
    [
        (1234.5, 44, None, "$1,234.50"),
        (-1234.5, 44, None, "$(1,234.50)"),
        (0.001, 47, None, "01:26.4"),
        (46022, 31, 128, "2025年12月31日"),
        (46022, 57, 128, "R7.12.31"),
        (43585, 58, 128, "平成31年4月30日"),
        (46022, 31, 129, "2025년 12월 31일"),
        (46022, 30, 129, "12-31-25"),
        (46022, 57, 134, "2025年12月"),
        (0.625, 55, 134, "下午3时00分"),
        (46022, 27, 136, "114/12/31"),
        (46022, 31, None, "2025-12-31"),
        (0.625, 32, None, "15:00:00"),
    ],
)
def test_a_format_that_the_file_names_only_by_its_id(path, value, number, charset, text):
    assert read_cases(save_builtin(path, value, number, charset))[0].turns[0].reference == text


@pytest.mark.parametrize("charset", [None, 128, 129, 134, 136])
def test_no_east_asian_date_is_read_as_its_count_of_days(path, charset):
    for number in (*range(27, 37), *range(50, 59)):
        (case,) = read_cases(save_builtin(path, 46022.5, number, charset))
        assert "12" in case.turns[0].reference
        assert not re.search("46022|[a-z]", case.turns[0].reference)


@pytest.mark.parametrize(("value", "number"), [(46022, 71), (1e12, 31)])
def test_a_built_in_format_that_cannot_be_applied_is_refused(path, value, number):
    with pytest.raises(BadInput, match="B2 has the number format"):
        read_cases(save_builtin(path, value, number))


@given(st.integers(-(10**12), 10**12))
def test_amounts_agree_with_pythons_own_formatting(cents):
    assert format_value(cents / 100, "#,##0.00") == f"{cents / 100:,.2f}"


def test_a_sheet_as_people_keep_it_reads_as_its_plain_table(path):
    rows = [
        ["Questions"],
        [],
        [None, "Category", "Question", "Critical", "Owner"],
        [None, "billing", " Late? ", True, "#N/A"],
        [None, None, "Hi", False],
        [None, None, None, False],
    ]
    made = book(Cases=rows)
    made["Cases"].merge_cells("A1:E1")
    made["Cases"].merge_cells("B4:B5")
    made.save(path)
    rewrite(path, b'<dimension ref="A1:E6"', b'<dimension ref="A1:A1"')
    table = path.with_suffix(".csv")
    table.write_text("tags,prompt,critical,owner\nbilling,Late?,yes,#N/A\nbilling,Hi,,\n")
    assert read_cases(path) == read_cases(table)


def test_a_formula_is_its_saved_result(path):
    book(Cases=[["prompt", "reference", "contains"], ["Hi", "=6*7", '=""']]).save(path)
    with pytest.raises(BadInput, match="row 2: B2 is a formula whose result was never saved"):
        read_cases(path)
    rewrite(path, b"<f>6*7</f><v />", b"<f>6*7</f><v>42</v>")
    rewrite(path, b'<c r="C2">', b'<c r="C2" t="str">')
    (case,) = read_cases(path)
    assert (case.turns[0].reference, case.assertions) == ("42", None)


def test_a_sheet_of_notes_before_the_cases_is_passed_over(path):
    book(About=[["Exported on Monday"]], Cases=[["prompt"], ["Hi"]]).save(path)
    assert [case.turns[0].user for case in read_cases(path)] == ["Hi"]


def test_of_several_sheets_of_cases_one_must_be_named(path, evalkit):
    sheets = {name: [["prompt"], *[["Hi"]] * n] for n, name in enumerate(["Old", "A", "B"], 1)}
    made = book(**sheets, Blank=[])
    made["Old"].sheet_state, made.active = "hidden", 2
    made.save(path)
    path.with_name("~$exam.xlsx").write_text("a lock")
    verify = ("task=verify", "world=evalset", "world.path=.")
    ran = evalkit(*verify)
    assert ran.code == 2
    assert "sheets 'A', 'B', and only one is read. Choose one with world.sheet" in ran.out
    assert evalkit(*verify, "world.sheet=b").report["exam"]["cases"] == 3
    assert (
        "has no sheet 'Bland'. Did you mean 'Blank'?" in evalkit(*verify, "world.sheet=Bland").out
    )
    path.with_suffix(".csv").write_text("prompt\nHi\n")
    assert "no case comes from a workbook" in evalkit(*verify, "world.sheet=A").out


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["prompt", "contains"], ["Hi", "#REF!"]], "row 2: B2 shows #REF!"),
        ([["prompt", "reference"], ["Hi", 0.5]], r"row 2: B2 has the number format '# \?/8'"),
        ([["prompt", "must"], ["prompt", "say"]], "row 2: this is a second header"),
        ([["Hi", "Hello"]], "row 1: expected a 'prompt'"),
    ],
)
def test_refusals_name_the_sheet_and_the_cell(path, rows, message):
    made = book(Cases=rows)
    made["Cases"]["B2"].number_format = "# ?/8"
    made.save(path)
    with pytest.raises(BadInput, match=rf"exam\.xlsx, sheet 'Cases', {message}"):
        read_cases(path)


@pytest.mark.parametrize(
    ("limit", "value", "message"), [("MAX_CELLS", 3, "3 cells"), ("MAX_BYTES", 9000, "unpacks to")]
)
def test_a_workbook_past_a_limit_is_refused(path, monkeypatch, limit, value, message):
    book(Cases=[["prompt", "reference"], ["Hi", "Ho"]]).save(path)
    monkeypatch.setattr(workbook, limit, value)
    with pytest.raises(BadInput, match=message):
        read_cases(path)


def test_labels_may_be_a_workbook(path):
    book(Labels=[["id", "label"], [1, True], [2, "#N/A"], [3, "fail"]]).save(path)
    labels = read_labels(path, ["1", "2", "3"], 1)
    assert {case: grade.score for (case, _), grade in labels.items()} == {"1": 1, "3": 0}
