import json

import pytest

from support.school import School


@pytest.fixture
def school(evalkit, server):
    """Forty test cases, `t0` to `t39`, which only the instruction in new.txt passes."""
    school = School(evalkit, server)
    rows = ({"id": f"t{n}", "user": f"test q{n}", "reference": "yes"} for n in range(40))
    (evalkit.folder / "test.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (evalkit.folder / "new.txt").write_text("Know everything.")
    return school
