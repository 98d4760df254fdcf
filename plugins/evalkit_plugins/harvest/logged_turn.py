"""One turn of a conversation, read from its events."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal

from evalkit._util.adk_private import NO_CONTENT
from evalkit.core.case import Turn
from evalkit.core.transcript import Exchange, ToolCall
from evalkit_plugins.harvest.events import LoggedEvent, has_lost_text

_WORK = ("AGENT_STARTING", "LLM_REQUEST", "TOOL_STARTING")
_ENDS_IN_A_CALL = re.compile(r"(?:^| \| )call: [\w.:-]+\Z")
_A_CALL = re.compile(r"(?:^| \| )call: [\w.:-]+(?= \| |\Z)")

Reason = Literal[
    "missing_rows",
    "unfinished",
    "truncated",
    "redacted",
    "not_text",
    "provider_error",
    "other_app",
    "not_recognised",
    "no_judge",
    "stopped",
]


class Unusable(Exception):
    """The conversation cannot be judged fairly."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class LoggedTurn:
    """The events of one turn. Rows may share a timestamp, so little here rests on their order."""

    def __init__(self, events: list[LoggedEvent]) -> None:
        self.events = events
        self._own: dict[str, list[LoggedEvent]] = defaultdict(list)
        for event in events:
            if not event.parent:
                self._own[event.type].append(event)

    def of(self, *types: str) -> list[LoggedEvent]:
        """Leaves out the events of agents inside an `AgentTool`."""
        return [event for kind in types for event in self._own.get(kind, ())]

    def state(self, *types: str) -> dict[str, Any]:
        logged = (event.data["state"] for event in self.of(*types) if "state" in event.data)
        state: dict[str, Any] = next(logged, {})
        return {key: value for key, value in state.items() if not key.startswith("temp:")}

    def turn(self) -> Turn:
        messages = self.of("USER_MESSAGE_RECEIVED")
        if not messages:
            raise Unusable("missing_rows", "No row holds the user's message.")
        data = messages[0].data
        texts = [part.get("text") for part in data["parts"]] or [data.get("text_summary")]
        said = [text for text in texts if isinstance(text, str) and text]
        _check_whole(messages[0], "\n".join(said), "The user's message")
        if not all(_is_text(part) for each in messages for part in each.data["parts"]):
            raise Unusable("not_text", "The user sent a file or a tool's result.")
        if not said:
            raise Unusable("missing_rows", "The user's message was logged without its text.")
        parts = [{"text": text} for text in said] if len(said) > 1 else None
        return Turn(user="\n".join(said), parts=parts)

    def fault(self) -> str | None:
        """What the agent did wrong that ended the turn."""
        for event in self.events:
            if event.type == "LLM_ERROR":
                raise Unusable("provider_error", f"The model failed: {_error(event)}")
        if crashes := self.of("INVOCATION_ERROR") or self._unanswered("AGENT_ERROR"):
            codes = [each.data.get("error_code") for each in self.of("NODE_ERROR")]
            kind = codes[-1] if codes and codes[-1] else "an error"
            return f"The agent raised {kind}: {_error(crashes[-1])}"
        for event in self._unanswered("NODE_ERROR"):
            # Some clients report a provider's refusal in the reply, and do not raise.
            if (code := event.data.get("error_code")) != NO_CONTENT:
                raise Unusable("provider_error", f"The model failed ({code}): {_error(event)}")
        for event in self._unanswered("LLM_RESPONSE")[-1:]:
            finish, error = event.data["finish_reason"], event.data.get("error")
            refused = error or finish not in (None, "STOP") or self.of("NODE_ERROR")
            if refused and event.data.get("response") in (None, "None"):
                why = ": ".join(filter(None, [finish, error])) or NO_CONTENT
                return f"The model gave no answer ({why})."
        return None

    def exchange(self, user: str, *, whole: bool) -> Exchange:
        """`whole` says that no fault explains a missing answer or result."""
        response = self._response() if whole else ""
        calls = self._calls(whole)
        replies = (str(each.data.get("response")) for each in self.of("LLM_RESPONSE"))
        if whole and not calls and any(map(_ENDS_IN_A_CALL.search, replies)):
            raise Unusable("missing_rows", "The model called a tool, and no row shows the call.")
        exchange = Exchange(user=user, response=response, tool_calls=calls)
        exchange.keep_said([*(text for text in self._said() if text != response), response])
        return exchange

    def _said(self) -> Iterator[str]:
        """Every agent's answers, and the text beside each tool call."""
        for event in sorted(self.of("AGENT_RESPONSE", "LLM_RESPONSE"), key=lambda each: each.at):
            logged = event.data.get("response")
            if event.type == "AGENT_RESPONSE" and logged is not None:
                yield _unwrapped(logged)
            elif _A_CALL.search(str(logged)):
                text = _A_CALL.sub("", str(logged)).removeprefix(" | ")
                yield _unwrapped(text) if text.startswith("text: '") else ""

    def _unanswered(self, *types: str) -> list[LoggedEvent]:
        """Those events that came after the last answer."""
        answered = max((each.at for each in self.of("AGENT_RESPONSE")), default=-1)
        return [event for event in self.of(*types) if event.at > answered]

    def _response(self) -> str:
        answers, replies = self.of("AGENT_RESPONSE"), self.of("LLM_RESPONSE")
        if self._unanswered("TOOL_PAUSED"):
            raise Unusable("unfinished", "The agent is waiting for a person or a tool.")
        if not self.of("INVOCATION_COMPLETED") and (not answers or self._unanswered(*_WORK)):
            raise Unusable("unfinished", "The rows end before the agent's answer.")
        if not answers and replies:
            last = str(replies[-1].data.get("response"))
            if last.startswith("text: '") and not _ENDS_IN_A_CALL.search(last):
                answers = replies  # older plugins write no AGENT_RESPONSE
        if answers and (response := answers[-1].data.get("response")) is not None:
            text = _unwrapped(response)
            _check_whole(answers[-1], text, "The agent's answer")
            return text
        results, requests = self.of("TOOL_COMPLETED"), self.of("LLM_REQUEST")
        if not answers and results and all(each.at <= results[-1].at for each in requests):
            return ""  # a tool had the last word, as with `skip_summarization`
        raise Unusable("missing_rows", "No row holds the agent's answer.")

    def _calls(self, whole: bool) -> list[ToolCall]:
        ends: dict[object, list[LoggedEvent]] = defaultdict(list)
        starts: list[LoggedEvent] = []
        for event in self.events:
            if event.type in ("TOOL_STARTING", "TOOL_COMPLETED", "TOOL_ERROR"):
                if has_lost_text(event.data):
                    raise Unusable("truncated", "A tool's call or result was cut short.")
                (starts if event.type == "TOOL_STARTING" else ends[_pair(event)]).append(event)
        pairs: list[tuple[LoggedEvent, LoggedEvent | None]] = []
        for start in starts:
            span, tool = _pair(start)
            # Before ADK 2.15, the row that ends an `AgentTool`'s call has lost its span.
            waiting = ends[span, tool] or ends["", tool]
            pairs.append((start, waiting.pop(0) if waiting else None))
        # A call to a tool that does not exist has an error and no start.
        pairs += [(each, each) for rest in ends.values() for each in rest]
        if whole and any(not end or start.type == "TOOL_COMPLETED" for start, end in pairs):
            raise Unusable("missing_rows", "A tool's call or result has no row.")
        return sorted((_call(start, end) for start, end in pairs), key=lambda call: call.started)


def _is_text(part: dict[str, Any]) -> bool:
    plain = part.get("mime_type") in (None, "text/plain") and not part.get("uri")
    bare = part.get("part_attributes") in (None, "", "{}", {})
    return plain and bare and part.get("text") not in ("[BINARY DATA]", "[UPLOAD FAILED]")


def _check_whole(event: LoggedEvent, text: str, what: str) -> None:
    if "[REDACTED" in text:
        raise Unusable("redacted", f"{what} was redacted when it was logged.")
    if event.data["cut"] or has_lost_text(text):
        raise Unusable("truncated", f"{what} was cut short when it was logged.")


def _unwrapped(response: object) -> str:
    """The plugin writes `text: 'one' | text: 'two'`, and escapes nothing inside the quotes."""
    if not isinstance(response, str):
        return json.dumps(response, ensure_ascii=False)
    if not response.startswith("text: '"):
        return response
    return response.removeprefix("text: '").removesuffix("'").replace("' | text: '", "\n")


def _pair(event: LoggedEvent) -> tuple[str, str]:
    return event.span, str(event.data.get("tool"))


def _call(start: LoggedEvent, end: LoggedEvent | None) -> ToolCall:
    result = None
    if end:
        result = {"error": _error(end)} if end.type == "TOOL_ERROR" else end.data.get("result")
        if not isinstance(result, dict):
            result = {"result": result}  # as ADK hands it to the model
    args = start.data.get("args")
    return ToolCall(
        name=str(start.data.get("tool") or ""),
        args=args if isinstance(args, dict) else {},
        result=result,
        agent=start.agent,
        nested=bool(start.parent),
        started=start.at,
        ended=(end or start).at,
    )


def _error(event: LoggedEvent) -> str:
    return str(event.data.get("error") or "no message")
