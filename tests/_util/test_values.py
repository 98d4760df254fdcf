"""Any value that a tool or the state holds can be stored and read back."""

import json
from dataclasses import dataclass
from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from evalkit._util.values import CIRCULAR, MOST_LEVELS, TOO_DEEP, TOO_LARGE, to_plain
from evalkit.core.transcript import ToolCall


def nested(leaves, keys):
    return st.recursive(
        leaves, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=8
    )


def wrapped(value, levels):
    for _ in range(levels):
        value = [value]
    return value


@given(nested(st.none() | st.integers() | st.text(), st.text()))
def test_json_data_is_unchanged_even_beside_a_cycle(data):
    ring = {"data": data, "again": data}
    ring["me"] = ring
    assert to_plain(data) == data
    assert to_plain(ring) == {"data": data, "again": data, "me": CIRCULAR}


ODD = st.floats() | st.binary() | st.decimals(allow_nan=False) | st.text("a\ud83d") | st.dates()


@given(nested(ODD, ODD | st.tuples(st.integers())), st.sampled_from([0, 99, 220, 2000]))
def test_any_value_is_read_back(value, levels):
    data = ToolCall(name="t", result=to_plain(wrapped(value, levels))).model_dump(mode="json")
    raw = json.dumps(data, ensure_ascii=False, allow_nan=False).encode(errors="replace")
    assert ToolCall.model_validate_json(raw).name == "t"


def test_only_what_is_too_deep_or_too_large_is_cut():
    assert to_plain(wrapped(1, MOST_LEVELS)) == wrapped(1, MOST_LEVELS)
    for levels in (MOST_LEVELS + 1, 5000):
        assert to_plain(wrapped(1, levels)) == wrapped(TOO_DEEP, MOST_LEVELS)
    assert to_plain([10**5000, 10**100]) == [TOO_LARGE, 10**100]


def test_objects_keep_what_can_be_read_of_them():
    class Customer(BaseModel):
        orders: list = []

    @dataclass
    class Order:
        price: Decimal
        customer: object

    class Shy:
        def __repr__(self):
            raise RuntimeError

    customer = Customer()
    customer.orders += [Order(Decimal("1.50"), customer), Shy()]
    orders = [{"price": "1.50", "customer": CIRCULAR}, "[unreadable Shy]"]
    assert to_plain(customer) == {"orders": orders}


def test_each_member_of_a_dense_graph_is_written_once():
    friends = [{"name": f"n{n}"} for n in range(20)]
    for each in friends:
        each["friends"] = list(friends)
    assert json.dumps(to_plain(friends)).count('"name"') == 20
