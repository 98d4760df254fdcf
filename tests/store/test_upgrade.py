"""The hashes here were computed by the release f644e20."""

from datetime import UTC, datetime

import pytest

from evalkit import Case, Turn
from evalkit._util.digest import digest
from evalkit.store.records import Manifest
from evalkit.store.upgrade import identify_cases, list_case_hashes

LATE = Case(
    id="a",
    turns=[Turn(user="Late?", reference="Yes")],
    tags=["vip"],
    assertions={"contains": "sorry"},
    tools={"find": [{"returns": "late"}]},
)
HI = Case(id="b", turns=[Turn(user="Hi")])


@pytest.mark.parametrize(
    ("splits", "cases", "columns"),
    [
        pytest.param(1, "612a4227dae5b04e", "096668f2b2d4b38b", id="table"),
        pytest.param(1, "46b2c68ff11b3c0d", "dc278ddb6641b5de", id="evalset"),
        pytest.param(3, "78007029e974bb0c", "f5bcc0282e37ef92", id="table, evalset and table"),
    ],
)
def test_an_earlier_run_knows_its_cases_and_any_edit_to_them(splits, cases, columns):
    stored = {"cases": cases, "extra columns": columns}
    fields = {"id": "1", "name": "", "task": "run", "created": datetime.now(UTC), "config": {}}
    manifest = Manifest(**fields, identity=stored, extra_columns=True)

    def identify(case):
        found = identify_cases([[case, HI]] * splits, manifest)
        return {what: digest(value) for what, value in found.items()}

    assert identify(LATE) == stored
    assert identify(LATE.model_copy(update={"tags": ["new"]})) != stored
    assert identify(Case(id=LATE.id, turns=LATE.turns)) != stored


def test_the_hash_in_tool_recordings_is_as_it_was():
    assert list_case_hashes(LATE) == ["0d8f8f902b00ba50", "469dac770a8c9f37"]
