"""The difference between two snapshots is a JSON Patch that leads from one to the other."""

import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.core.changes import freeze, list_changes

JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(["", "1"]),
    lambda inner: (
        st.lists(inner, max_size=5)
        | st.dictionaries(st.sampled_from(["a", "", "~1", "/"]), inner, max_size=3)
    ),
    max_leaves=12,
)


def apply(value, changes):
    root = {"": copy.deepcopy(value)}
    for change in changes:
        *way, last = (p.replace("~1", "/").replace("~0", "~") for p in change["path"].split("/"))
        holder = root
        for key in way:
            holder = holder[int(key) if isinstance(holder, list) else key]
        last = int(last) if isinstance(holder, list) else last
        if change["op"] != "add":
            assert spell(holder.pop(last)) == spell(change["old"])
        if change["op"] != "remove":
            put = holder.insert if isinstance(holder, list) else holder.__setitem__
            put(last, change["value"])
    return root[""]


def spell(value):
    return json.dumps(value, sort_keys=True)


@given(JSON, JSON)
def test_the_patch_leads_from_the_old_values_to_the_new(old, new):
    changes = list_changes(freeze(old), freeze(new))
    assert spell(apply(old, changes)) == spell(new)
    assert bool(changes) == (spell(old) != spell(new))


@pytest.mark.parametrize(
    ("old", "new", "paths"),
    [
        ({"t": {"r": {"a": 1, "b": 2}}}, {"t": {"r": {"b": 2.0, "a": 1}}}, []),
        ({"t": {"r": {"a": [1]}}}, {"t": {"r": {"a": [True]}}}, ["/t/r/a/0"]),
        ({"t": {7: float("nan"), 8: 0}}, {"t": {7: float("nan"), 8: 1}}, ["/t/8"]),
        ([{"id": n} for n in range(500)], [{"id": n} for n in range(500) if n != 3], ["/3"]),
    ],
)
def test_only_what_differs_is_listed(old, new, paths):
    assert [each["path"] for each in list_changes(freeze(old), freeze(new))] == paths
