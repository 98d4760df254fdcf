"""Model replies kept on disk, a file each: safe under several processes, and fit for git."""

import hashlib
import json
from pathlib import Path
from typing import Any

from google.adk.models import LlmRequest, LlmResponse
from pydantic import BaseModel

from evalkit._util.files import write_text
from evalkit._util.redaction import redact, redact_json
from evalkit.adk.models.endpoints import Endpoint
from evalkit.store.attachments import FOLDER, Attachments

FORMAT = 1
WITH_ATTACHMENTS = 2
"""The format of a reply that refers to files, so that the first release takes it for a miss."""


class ReplyCache:
    def __init__(self, folder: Path, *, replay: bool) -> None:
        self.folder = folder
        self.replay = replay

    def get(self, key: str) -> list[LlmResponse] | None:
        try:
            stored = json.loads(self._path(key).read_bytes())
            if stored["format"] not in (FORMAT, WITH_ATTACHMENTS):
                return None
            reply = Attachments(self.folder).restore(stored)["reply"]
            # As JSON, because only then does pydantic read bytes back from base64.
            return [LlmResponse.model_validate_json(json.dumps(each)) for each in reply]
        except (OSError, ValueError, LookupError, TypeError):
            return None

    def put(self, key: str, reply: list[LlmResponse]) -> None:
        """Keeps refusals too: a blocked or cut-off reply is graded, so it must replay."""
        parts = [each.model_dump(mode="json", exclude_none=True) for each in reply]
        stored = {"format": FORMAT, "reply": parts}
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


def key_of(request: LlmRequest, endpoint: Endpoint, repeat: int, sample: int) -> str:
    """A hash of everything that could change the reply."""
    call_ids = {"function_call": {"id"}, "function_response": {"id"}}
    identity = {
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
    return hashlib.sha256(json.dumps(identity, sort_keys=True, default=_plain).encode()).hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, type) and issubclass(value, BaseModel):
        return value.model_json_schema()
    return value.hex() if isinstance(value, bytes) else str(value)
