"""The answerer that serves calls from the cache, and keeps there what the real tools do."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from google.adk.tools import ToolContext

from evalkit._util.digest import digest
from evalkit._util.errors import Halt
from evalkit._util.values import to_plain
from evalkit.adk.models.attempt_context import AttemptContext
from evalkit.adk.tools import nodes
from evalkit.adk.tools.adk_private import NodePaused
from evalkit.adk.tools.backend import AttemptBackend
from evalkit.adk.tools.cache import Effect, holds_media, list_earlier_calls
from evalkit.adk.tools.chain import Call, Rest
from evalkit.adk.tools.policy import ToolPolicy
from evalkit.core.case import Case, hash_as_typed
from evalkit.store.upgrade import list_case_hashes


class CachedAnswers:
    """One attempt's."""

    def __init__(
        self,
        policy: ToolPolicy,
        case: Case,
        attempt: AttemptContext,
        backend: AttemptBackend | None,
        read_turn: Callable[[], int],
        is_stopped: Callable[[], bool],
    ) -> None:
        assert policy.cache
        self._cache = policy.cache
        self._policy = policy
        self._case = case
        self._attempt = attempt
        self._backend = backend
        self._read_turn = read_turn
        self._is_stopped = is_stopped
        self._made: Counter[str] = Counter()

    async def __call__(self, call: Call, rest: Rest) -> Any:
        if call.contained or not (context := call.context):
            return await rest(call)
        key = self._key(call, context)
        if effect := self._recall(key, call.name):
            return await call.withhold("cache", partial(effect.repeat, context))
        if not self._policy.may_run(call.name):
            return await rest(call)
        before = await self._backend.take_snapshot() if self._backend else None
        keep = partial(self._keep, key, context, before)
        try:
            result = await rest(call)
        except Exception as error:
            await keep(None, error)
            raise
        except NodePaused:
            if nodes.waits_for_input(context):
                await keep(None, None)
            raise
        return await keep(result, None)

    def _key(self, call: Call, context: ToolContext) -> list[object]:
        answer, stand_ins = context.tool_confirmation, self._attempt.stand_ins
        key = [
            *(hash_as_typed(self._case), self._case.user_id, self._attempt.repeat),
            *(self._read_turn(), context.agent_name, call.name),
            stand_ins.hide_in_key(call.record.args),
            list_earlier_calls(context, stand_ins),
            answer and to_plain([answer.confirmed, answer.payload]),
            *stand_ins.hide_in_key(nodes.list_answers(context)),
        ]
        self._made[mark := digest(key)] += 1
        return [*key, self._made[mark]]

    def _recall(self, key: list[object], name: str) -> Effect | None:
        cache = self._cache
        any_live = bool(self._policy.live) and not cache.replay
        effect = cache.get(key, self._attempt.stand_ins, self._case, live=any_live)
        if effect or self._policy.may_run(name) or self._backend:
            return effect
        earlier = ([each, *key[1:]] for each in list_case_hashes(self._case))
        return next(filter(None, map(cache.get_unversioned, earlier)), None)

    async def _keep(
        self,
        key: object,
        context: ToolContext,
        before: object,
        result: Any,
        error: Exception | None,
    ) -> Any:
        """Gives the result as a replay will, so that the requests after it are equal."""
        unfinished = self._attempt.failure or context.actions.requested_auth_configs
        if self._is_stopped() or unfinished or holds_media(result):
            return result
        if self._backend and (before is None or before != await self._backend.take_snapshot()):
            return result  # served from the cache, it would skip its change
        effect, stand_ins = await Effect.observe(context, result, error), self._attempt.stand_ins
        beyond_result = effect.artifacts or effect.confirmation or effect.node
        if beyond_result and self._policy.hides_personal_data:
            stand_ins.learn(to_plain(effect))
        try:
            self._cache.put(key, effect, stand_ins)
        except Halt as halt:
            self._attempt.failure = halt
        return effect.result
