"""These fail when ADK changes a name that evalkit spells out."""

from google.adk.cli import cli_eval
from google.adk.flows.llm_flows.core._model_call import NO_CONTENT_ERROR_CODE
from google.adk.models import google_llm

from evalkit._util import adk_private
from evalkit_plugins.sources import adk_private as of_sources


def test_the_calls_that_adk_makes_itself():
    from google.adk.utils import _function_call_names as calls  # which the oldest ADK lacks

    theirs = {calls.REQUEST_CONFIRMATION_FUNCTION_CALL_NAME, calls.REQUEST_EUC_FUNCTION_CALL_NAME}
    assert set(adk_private.FRAMEWORK_CALLS) == theirs


def test_the_marks_of_an_eval_session():
    assert adk_private.EVAL_SESSION == cli_eval.EVAL_SESSION_ID_PREFIX
    assert of_sources.EVAL_SESSIONS[0] == cli_eval.EVAL_SESSION_ID_PREFIX
    assert of_sources.EVAL_SESSIONS[1] == cli_eval._LEGACY_EVAL_SESSION_ID_PREFIX


def test_the_codes_of_a_models_errors():
    assert adk_private.NO_CONTENT == of_sources.NO_CONTENT == NO_CONTENT_ERROR_CODE
    assert issubclass(getattr(google_llm, of_sources.QUOTA_ERROR), Exception)
