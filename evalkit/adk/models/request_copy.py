"""A request's copy for one try.

Clients edit what they send: context caching takes out the instruction, the tools and the history,
which a retry would then go without.
"""

import copy
from typing import Any

from google.adk.models import LlmRequest
from pydantic import BaseModel


def copy_request(request: LlmRequest) -> LlmRequest:
    # Tools and HTTP clients may hold locks, which cannot be copied, so these are shared.
    live: list[object] = [request.tools_dict, request.live_connect_config]
    live += [each for name, each in request.config.http_options or () if "client" in name]
    memo: dict[int, Any] = {id(each): each for each in live}
    for value in (request.contents, request.config):
        _copy(value, memo)
    return copy.deepcopy(request, memo)


def _copy(value: Any, memo: dict[int, Any]) -> Any:
    """As `deepcopy`, which spends most of its time on the many fields that are `None` or text."""
    if type(value) is str:
        return value
    if id(value) in memo:
        return memo[id(value)]
    if type(value) is list:
        memo[id(value)] = [_copy(each, memo) for each in value]
    elif type(value) is dict:  # such as a tool's schema
        memo[id(value)] = {key: _copy(each, memo) for key, each in value.items()}
    elif isinstance(value, BaseModel):
        fields = vars(memo.setdefault(id(value), copy.copy(value)))
        fields.update({k: _copy(v, memo) for k, v in fields.items() if v is not None})
    else:
        return copy.deepcopy(value, memo)
    return memo[id(value)]
