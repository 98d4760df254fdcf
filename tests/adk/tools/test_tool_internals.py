"""Properties of the stub reader and matcher, and the names that are taken from ADK unpromised."""

import pkgutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit import Case, Turn
from evalkit._util import adk_version
from evalkit.adk.tools import adk_private
from evalkit.adk.tools.stubs import Recordings
from evalkit.core.stubs import RecordedCall, Stub, read_stubs, write_stubs

NAMES = st.text("abc_", min_size=1, max_size=3)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=4,
)
WHEN = st.dictionaries(NAMES, JSON, min_size=1, max_size=2)
STUB = st.builds(Stub, when=WHEN, returns=JSON) | st.builds(Stub, when=WHEN, raises=NAMES)


@given(st.dictionaries(NAMES, st.lists(STUB, min_size=1, max_size=2), max_size=2))
def test_stubs_read_back_as_they_were_written(stubs):
    assert read_stubs(write_stubs(stubs)) == stubs


@given(st.lists(st.lists(st.dictionaries(st.sampled_from("xy"), st.integers(0, 1))), max_size=3))
def test_the_recorded_calls_get_their_own_responses_again(turns):
    recorded = [
        [RecordedCall(name="t", args=args, response=[turn, n]) for n, args in enumerate(calls)]
        for turn, calls in enumerate(turns)
    ]
    recordings = Recordings(Case(id="a", turns=[Turn(user="", recorded=each) for each in recorded]))
    for turn, calls in enumerate(recorded):
        for call in calls:
            found = recordings.find("t", call.args, turn)
            recordings.use(found)
            assert found.returns == call.response


@pytest.mark.skipif(not adk_version.at_least("2.17"), reason="some of them are newer")
def test_adks_own_tools_and_agents_are_where_they_were():
    from google.adk.agents._managed_agent import ManagedAgent
    from google.adk.utils import _function_call_names as names

    for name in {*adk_private.CONTAINED, adk_private.TRANSFER}:
        assert pkgutil.resolve_name(name)
    assert ManagedAgent.__name__ in adk_private.REMOTE_AGENTS
    assert {adk_private.CONFIRMATION, adk_private.INPUT_REQUEST} < names.CLIENT_FUNCTION_CALL_NAMES
