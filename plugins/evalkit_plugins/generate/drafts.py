"""Reads the drafts in a model's reply, and keeps those that are sound and new."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evalkit._util.terminal import printable
from evalkit.core.alignment import signature
from evalkit.core.case import ExpectedCall
from evalkit_plugins.generate.prompt import Kind, Tool
from evalkit_plugins.generate.records import Records

NEAR = 0.8
"""Dice's coefficient, over runs of three characters, from which a message is a near-copy."""

MODEL_WRITTEN = "model-written"

_OBJECT = re.compile(r'\{\s*"')
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?", re.ASCII)
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int, float),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


@dataclass(frozen=True)
class Draft:
    user: str
    should: str
    calls: list[ExpectedCall] | None
    """`None` where the model's were missing, or could not be right."""
    kind: str
    topic: str
    goal: str = ""
    """With one it is a conversation, which `user` opens."""

    @property
    def tags(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.kind, self.topic, MODEL_WRITTEN])))


class Drafts:
    """The drafts kept so far."""

    def __init__(
        self, tools: Sequence[Tool], known: Iterable[str], records: Records, *, goals: bool = False
    ) -> None:
        """`known` are the first messages of the cases that there are already."""
        self.kept: list[Draft] = []
        self.dropped = Counter[str]()
        self.faults: list[str] = []
        """Why each draft that cannot work does not."""
        self.records = records
        self.goals = goals
        self._tools = {tool.name: tool for tool in tools}
        self._seen = list(map(_trigrams, known))

    def count(self, kind: str) -> int:
        return sum(draft.kind == kind for draft in self.kept)

    @property
    def untested_tools(self) -> list[str]:
        called = {call.name for draft in self.kept for call in draft.calls or ()}
        return [name for name in self._tools if name not in called]

    async def add(self, reply: str, kind: Kind, most: int) -> None:
        """Keeps the reply's drafts until there are `most` of this kind."""
        for written in map(self.records.restore, _find_drafts(reply)):
            if self.count(kind.tag) < most and (fault := await self._keep(written, kind)):
                self.dropped[fault] += 1

    async def _keep(self, written: dict[str, Any], kind: Kind) -> str | None:
        """Returns why not, if the draft is not kept."""
        user, should = _read_text(written["user"]), _read_text(written.get("should"))
        goal = _read_text(written.get("goal")) if self.goals else ""
        if not (user and should) or (self.goals and not goal):
            return "malformed"
        calls = written.get("calls")
        if not (isinstance(calls, list) and all(isinstance(call, dict) for call in calls)):
            calls = None
        if any(str(call.get("name")) not in self._tools for call in calls or ()):
            return "unknown_tool"
        trigrams = _trigrams(user)
        if any(_is_near(trigrams, other) for other in self._seen):
            return "near_copy"
        expected = self._read_calls(calls, user) if self._tools and calls is not None else None
        if kind.tool and kind.tool not in (call.name for call in expected or ()):
            return "off_target"
        if expected and (
            fault := self._find_wrong_type(expected) or await self.records.find_fault(expected)
        ):
            self.faults.append(fault)
            return "cannot_work"
        self._seen.append(trigrams)
        topic = "-".join(_words(_read_text(written.get("topic")))[:2])  # one was asked for
        goal = goal and _complete_goal(goal, user, expected or [])
        self.kept.append(Draft(user, " ".join(should.split()), expected, kind.tag, topic, goal))
        return None

    def _read_calls(self, calls: list[dict[str, Any]], user: str) -> list[ExpectedCall] | None:
        """No agent can guess an argument that the message does not give, so none is expected.

        Where that leaves a call without any, it may be right to ask first, and all are left open.
        """
        expected = []
        for call in calls:
            args = call.get("args", call.get("arguments")) or {}
            if not isinstance(args, dict):
                return None
            schemas = self._tools[call["name"]].parameters
            given = {
                name: _retype(value, schemas[name])
                for name, value in args.items()
                if name in schemas and (self.goals or _is_given(value, schemas[name], user))
            }
            if args and not given:
                return None
            expected.append(ExpectedCall(name=call["name"], args=given))
        return expected

    def _find_wrong_type(self, calls: Sequence[ExpectedCall]) -> str | None:
        """A stub or a backend may take such a value, but no right agent would send it."""
        for call in calls:
            for name, value in call.args.items():
                wanted = _read_type(self._tools[call.name].parameters[name])
                if value is not None and wanted in _TYPES and type(value) not in _TYPES[wanted]:
                    return f"{signature(call)} needs {name} to be of type {wanted}."
        return None


def _read_type(schema: Mapping[str, Any]) -> str:
    """Empty unless it has just one, apart from null."""
    options = schema.get("anyOf") or schema.get("any_of") or [schema]
    types = {str(each.get("type")).lower() for each in options} - {"null"}
    return types.pop() if len(types) == 1 else ""


def _retype(value: object, schema: Mapping[str, Any]) -> object:
    """Small models quote numbers and unquote ids, and judges tell 7 from "7"."""
    wanted = _read_type(schema)
    if wanted in ("integer", "number") and isinstance(value, str) and _NUMBER.fullmatch(value):
        return json.loads(value)
    return str(value) if wanted == "string" and type(value) is int else value


def _complete_goal(goal: str, opening: str, calls: Sequence[ExpectedCall]) -> str:
    """The simulated user must know every argument, since the agent cannot guess one."""
    lacking = dict.fromkeys(
        f"{name} is {json.dumps(value, ensure_ascii=False)}"
        for call in calls
        for name, value in call.args.items()
        if not _is_given(value, {}, f"{goal} {opening}")
    )
    known = f" If you are asked: {', '.join(lacking)}." if lacking else ""
    return f"{goal}{known} Accept a refusal."


def _find_drafts(reply: str) -> Iterator[dict[str, Any]]:
    """Each whole draft, whatever lies around it: a list, a fence, prose or a broken draft."""
    decoder = json.JSONDecoder(strict=False)
    position = 0
    while start := _OBJECT.search(reply, position):
        position = start.end()
        try:
            found, end = decoder.raw_decode(reply, start.start())
        except (ValueError, RecursionError):
            continue
        if "user" in found and found.keys() & {"should", "calls", "topic"}:
            position = end
            yield found


def _read_text(value: object) -> str:
    """Empty for what is no text, has control characters, or is the prompt's "..." again."""
    text = value.replace("\r\n", "\n").strip() if isinstance(value, str) else ""
    return text if printable(text) == text and text not in ("...", "The agent ...") else ""


def _is_given(value: object, schema: Mapping[str, Any], message: str) -> bool:
    if isinstance(value, list):
        return bool(value) and all(_is_given(each, {}, message) for each in value)
    if isinstance(value, bool) or value in (schema.get("enum") or ()):
        return True
    if isinstance(value, int | float):
        numbers = re.findall(r"\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d{3})", "", message))
        return value in map(float, numbers)
    return isinstance(value, str) and bool(value.strip()) and value.casefold() in message.casefold()


def _words(text: str) -> list[str]:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in folded).split()


def _trigrams(message: str) -> frozenset[str]:
    """Blind to case, punctuation, and which id or amount is named."""
    text = re.sub(r"[a-z]*\d[a-z\d]*", "0", " ".join(_words(message))) or message
    return frozenset(f" {text} "[n : n + 3] for n in range(len(text)))


def _is_near(one: frozenset[str], other: frozenset[str]) -> bool:
    return 2 * len(one & other) >= NEAR * (len(one) + len(other))
