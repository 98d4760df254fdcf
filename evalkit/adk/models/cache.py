"""Model replies kept on disk, a file each: safe under several processes, and fit for git."""

import hashlib
import json
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from google.adk.models import LlmRequest, LlmResponse
from pydantic import BaseModel

from evalkit._util import terminal
from evalkit._util.files import write_text
from evalkit._util.pii.stand_ins import StandIns
from evalkit._util.redaction import redact, redact_json
from evalkit.adk.models.attempt_context import AttemptContext
from evalkit.adk.models.endpoints import Endpoint
from evalkit.store.attachments import FOLDER, Attachments

FORMAT = 1
WITH_ATTACHMENTS = 2
"""The format of a reply that refers to files, so that the first release takes it for a miss."""


@cache
def warn_of_older_entries(folder: Path) -> None:
    """Once for a folder."""
    terminal.warn(
        f"{folder} also holds older entries with personal data, which another exam may still "
        "replay. Before you commit it, delete the folder and record each exam that uses it again."
    )


class ReplyCache:
    def __init__(self, folder: Path, *, replay: bool) -> None:
        self.folder = folder
        self.replay = replay

    def get(self, key: str, stand_ins: StandIns | None = None) -> list[LlmResponse] | None:
        try:
            stored = json.loads(self._path(key).read_bytes())
            if stored["format"] not in (FORMAT, WITH_ATTACHMENTS):
                return None
            reply = Attachments(self.folder).restore(stored)["reply"]
            reply = stand_ins.restore(reply) if stand_ins else reply
            # As JSON, because only then does pydantic read bytes back from base64.
            return [LlmResponse.model_validate_json(json.dumps(each)) for each in reply]
        except (OSError, ValueError, LookupError, TypeError):
            return None

    def put(self, key: str, reply: list[LlmResponse], stand_ins: StandIns) -> None:
        """Keeps refusals too: a blocked or cut-off reply is graded, so it must replay."""
        parts = [each.model_dump(mode="json", exclude_none=True) for each in reply]
        stored = {"format": FORMAT, "reply": stand_ins.hide(parts)}
        # A secret may not be stored, and a masked reply would be graded as another answer.
        if redact_json(text := json.dumps(stored, ensure_ascii=False)) != text:
            return
        # A thought signature is long base64 too, but never the same twice.
        if '"inline_data"' in text and FOLDER in (
            stored := Attachments(self.folder).extract(stored)
        ):
            text = json.dumps(stored | {"format": WITH_ATTACHMENTS}, ensure_ascii=False)
        write_text(self._path(key), text + "\n")

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.json"


class CacheEntry:
    """The place of one request's reply, the same whether personal data in it is real or not."""

    def __init__(
        self,
        cache: ReplyCache,
        request: LlmRequest,
        endpoint: Endpoint,
        context: AttemptContext,
        *,
        reads_transcripts: bool,
    ) -> None:
        asked = _identify(request, endpoint, context.repeat, context.sample)
        context.stand_ins.recognise(asked)
        hidden = context.stand_ins.hide_in_key(asked)
        self._cache = cache
        self._key = _hash(hidden)
        self._earlier_key = self._key if hidden is asked else _hash(asked)
        self._stand_ins = context.stand_ins
        if reads_transcripts:  # which may be stored ones, whose tools this attempt never saw
            self._stand_ins = context.stand_ins.copy()
            self._stand_ins.learn(asked["contents"])

    def get(self) -> list[LlmResponse] | None:
        reply = self._cache.get(self._key, self._stand_ins)
        if reply or self._earlier_key == self._key:
            return reply
        # An earlier release hashed the request as it was.
        if (reply := self._cache.get(self._earlier_key)) and not self._cache.replay:
            with suppress(OSError):  # the reply is good, even in a folder that cannot be written
                self.put(reply)
            if self._stand_ins.list_in([each.model_dump(mode="json") for each in reply]):
                warn_of_older_entries(self._cache.folder)
        return reply

    def put(self, reply: list[LlmResponse]) -> None:
        self._cache.put(self._key, reply, self._stand_ins)


def _identify(request: LlmRequest, endpoint: Endpoint, repeat: int, sample: int) -> dict[str, Any]:
    """Everything that could change the reply."""
    call_ids = {"function_call": {"id"}, "function_response": {"id"}}
    identity: dict[str, Any] = {
        "model": request.model,
        "address": redact(endpoint.address).rstrip("/"),
        "seed": getattr(endpoint.llm, "seed", None),
        "repeat": repeat,
        "sample": sample,
        "config": request.config.model_dump(exclude_none=True, exclude={"http_options", "labels"}),
        "contents": [
            each.model_dump(exclude_none=True, exclude={"parts": {"__all__": call_ids}})
            for each in request.contents
        ],
    }
    if request.previous_interaction_id:  # it stands for the history, which the server keeps
        identity["previous_interaction"] = request.previous_interaction_id
    return identity


def _hash(identity: object) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True, default=_plain).encode()).hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, type) and issubclass(value, BaseModel):
        return value.model_json_schema()
    return value.hex() if isinstance(value, bytes) else str(value)
