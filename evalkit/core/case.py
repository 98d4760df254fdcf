"""A case: what the user says, and what the judges expect. The agent sees only the first."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal

from pydantic import BaseModel, Field

from evalkit._util.digest import digest
from evalkit.core.assertions import Assertions
from evalkit.core.probe import Probe
from evalkit.core.stubs import Artifact, Confirm, RecordedCall, Stubs

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")
SPLIT_TAG = "split:"
_SPLIT_NAMES: dict[str, Split] = {each: each for each in SPLITS}
_SPLIT_NAMES |= {"validation": "val", "dev": "val"}

Match = Literal["EXACT", "IN_ORDER", "ANY_ORDER"]

# No part of a case's content. A run that uses recorded responses hashes them apart.
_INCIDENTAL: dict[str, Any] = {
    "session_id": True,
    "turns": {"__all__": {"recorded": True, "calls": {"__all__": {"any_args"}}}},
    "artifacts": {"__all__": {"path"}},
}

# Here punctuation is part of what is asked: 1.50 is not 150, -5 is not 5, and 5% is not 5.
_IN_A_NUMBER = re.compile(r"((?<=\d)[\W_]+(?=\d)|(?<!\w)[-.](?=\d)|%)")


class ExpectedCall(BaseModel):
    name: str
    args: dict[str, Any] = {}
    any_args: bool = Field(default=False, exclude_if=lambda value: not value)
    """The case names only the tool, which is not to say that the call has no arguments."""


class Turn(BaseModel):
    """One message of the user's, with what should come of it."""

    user: str
    reference: str | None = None
    calls: list[ExpectedCall] | None = None
    """`None` expects nothing in particular; an empty list expects no call."""
    parts: list[dict[str, Any]] | None = None
    """The message as google-genai parts, where it is more than text."""
    recorded: list[RecordedCall] = []
    """The tool responses that the evalset holds for this turn, in its order."""


class Case(BaseModel):
    id: str
    turns: list[Turn]
    state: dict[str, Any] = {}
    """The session's initial state."""
    user_id: str = "user"
    events: list[dict[str, Any]] = []
    """ADK events that the session holds before the first turn."""
    scenario: dict[str, Any] | None = None
    """An ADK `conversation_scenario`, played by a model in place of fixed turns."""
    calls: list[ExpectedCall] | None = None
    """Expected of the whole conversation. As in a turn, an empty list expects no call."""
    changes: dict[str, Any] | None = None
    """The backend's new values, by JSON Pointer. `{}` expects no change, and `None` nothing."""
    final_state: dict[str, Any] | None = None
    match: Match | None = None
    forbidden: list[str] | None = None
    """Tools that may not be called beyond the expected calls. `None` leaves it to the world."""
    facts: dict[str, Any] = {}
    """Whatever else the world's judges need, as JSON."""
    tags: list[str] = []
    critical: bool = False
    """Whether its failure fails the exam, whatever the pass rate."""
    assertions: Assertions | None = None
    tools: Stubs = {}
    confirm: Confirm | None = None
    """The answer to a tool's request for confirmation. `None` leaves it to the run."""
    artifacts: dict[str, Artifact] = {}
    session_id: str | None = None
    probe: Probe | None = Field(default=None, exclude_if=lambda value: not value)

    @property
    def expected_calls(self) -> list[ExpectedCall] | None:
        """Those of the whole conversation, or else of every turn. `None` if it states neither."""
        if self.calls is not None or all(turn.calls is None for turn in self.turns):
            return self.calls
        return [call for turn in self.turns for call in turn.calls or ()]

    @property
    def original_id(self) -> str:
        """Its own or, for a probe, that of the case which it stresses."""
        return (self.probe and self.probe.of) or self.id

    @property
    def tagged_split(self) -> Split | None:
        """Where splits are dealt, the one named by a tag such as `split:train`, or a column."""
        tagged = (split for split in SPLITS if SPLIT_TAG + split in self.tags)
        return next(tagged, _SPLIT_NAMES.get(str(self.facts.get("split")).strip().casefold()))

    @property
    def opening(self) -> str:
        """The user's first message or, where a simulated user opens, their goal."""
        if self.turns:
            return self.turns[0].user
        scenario = self.scenario or {}
        return str(scenario.get("starting_prompt") or scenario.get("conversation_plan", ""))

    @property
    def goal(self) -> str:
        """What a simulated user wants. Empty where the turns are fixed."""
        return str((self.scenario or {}).get("conversation_plan", ""))

    @property
    def words(self) -> str:
        """All that the user says, without letter case, spacing and punctuation."""
        scripted = (each for each in (self.scenario or {}).values() if isinstance(each, str))
        return " ".join(map(normalise, [*(turn.user for turn in self.turns), *scripted]))

    @property
    def question(self) -> str:
        """Equal for the same question: the same words in the same setting, whatever is expected.

        Letter case, spacing and punctuation make no difference. Such cases give each other away,
        and are one piece of evidence. A probe has the question of the case that it stresses.
        """
        if self.probe and self.probe.question:
            return self.probe.question
        said = [_normalise_turn(turn) for turn in self.turns]
        scenario = {key: _normalise_text(value) for key, value in (self.scenario or {}).items()}
        recorded = [call.model_dump(mode="json") for turn in self.turns for call in turn.recorded]
        return digest([said, scenario, recorded, dump_content(self, _SETTING)])

    @property
    def grading_key(self) -> str:
        """Equal for the same graded case: the same question, user and expectations.

        Such cases count as one in a pass rate, and their verdicts can be paired between runs.
        """
        turns = [
            turn.model_dump(mode="json", exclude=_SAID, exclude_defaults=True)
            for turn in self.turns
        ]
        return digest([self.question, turns, dump_content(self, _EXPECTED)])


_SAID = {"user": True, "parts": True, **_INCIDENTAL["turns"]["__all__"]}
_SETTING = {"state", "events", "tools", "confirm", "artifacts"}
_EXPECTED = set(Case.model_fields) - {*_SETTING, "turns", "scenario", "id", "tags", "critical"}


def drop_recorded(case: Case) -> Case:
    turns = [turn.model_copy(update={"recorded": []}) for turn in case.turns]
    return case.model_copy(update={"turns": turns})


def fingerprint(cases: Iterable[Case]) -> str:
    """Of an exam's content, letter for letter, in any order of cases. Stored runs hold it."""
    return digest(sorted(digest(dump_content(case)) for case in cases))


def hash_as_typed(case: Case) -> str:
    """Of what the agent is given, with its punctuation. Tool recordings and some ids hold it."""
    said = [turn.parts or " ".join(turn.user.casefold().split()) for turn in case.turns]
    given = [said, case.state, case.scenario, *case.events]
    if setting := dump_content(case, {"tools", "confirm", "artifacts"}):
        given.append(setting)
    return digest(given)


def dump_content(case: Case, fields: set[str] | None = None) -> dict[str, Any]:
    """Unset fields stay out, so that a new field changes no hash."""
    return case.model_dump(mode="json", include=fields, exclude=_INCIDENTAL, exclude_defaults=True)


@lru_cache(maxsize=4096)
def normalise(text: str) -> str:
    """What is left of a text without its letter case, spacing and punctuation."""
    pieces = _IN_A_NUMBER.split(unicodedata.normalize("NFC", text).casefold())
    filler = dict.fromkeys(ord(each) for each in set(text) if _is_filler(each))
    pieces[::2] = [words.translate(filler) for words in pieces[::2]]
    pieces[1::2] = ["".join(marks.split()) or " " for marks in pieces[1::2]]
    return "".join(pieces)


def _is_filler(character: str) -> bool:
    """Spacing, punctuation and invisible marks, but no symbol such as $ or +."""
    return character.isspace() or unicodedata.category(character).startswith(("P", "Cf"))


def _normalise_turn(turn: Turn) -> list[dict[str, Any]]:
    parts = turn.parts or [{"text": turn.user}]
    return [part | {"text": _normalise_text(part.get("text"))} for part in parts]


def _normalise_text(value: object) -> object:
    return normalise(value) if isinstance(value, str) else value
