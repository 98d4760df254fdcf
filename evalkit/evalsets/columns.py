"""What a table's columns mean, by the names that people and other tools give them."""

import difflib
import functools
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from evalkit._util.errors import BadInput
from evalkit.evalsets.record import snake
from evalkit.evalsets.vocabulary import find_role

# Each role has clear names, and vague ones that count only where no clear one is present:
# beside `reference`, a column called `response` holds some model's earlier answer.
_NAMES = {
    "prompt": (
        "prompt query question user_input user_message user_prompt user_query",
        "input user message request utterance",
    ),
    "goal": ("goal", ""),
    "reference": (
        "reference reference_answer reference_response ground_truth expected expected_answer "
        "expected_output expected_response expected_result correct_answer gold_answer "
        "golden_answer",
        "answer response output target ideal gold completion final_response",
    ),
    "id": ("id eval_id case_id test_id", "case name"),
    "expected_tool_use": (
        "expected_tool_use expected_tool_calls reference_trajectory",
        "expected_tool expected_call expected_tool_call tools_expected required_tool must_call "
        "should_call",
    ),
    "initial_state": ("initial_state session_state", ""),
}

HEADER_WITHIN = 30
"""The rows that are searched for a header."""

PROMPTFOO = re.compile(
    r"__(exp|(prefix|suffix|description|providerOutput|metric|threshold|metadata|config)\b)",
    re.IGNORECASE,
)
"""The headings that promptfoo reserves."""

FACT = re.compile(r"facts?\s*[:.]\s*(?=\D)", re.IGNORECASE)
"""Starts the heading of a column that is a fact whatever its name."""


@dataclass(frozen=True, eq=False)
class Columns:
    """The columns of one kind of table."""

    names: Mapping[str, Sequence[str]]
    """Each role's headings, best first, those of one rank divided by spaces."""
    required: tuple[str, ...]
    strict: bool = False
    """Whether a misspelt heading and a short row are refused: either could lose an expectation."""
    substitutes: Mapping[str, str] = field(default_factory=dict)
    """For a required role, another that will do in its place."""

    @functools.cached_property
    def spellings(self) -> dict[str, tuple[str, int]]:
        """For each spelling of a heading, its role and its rank there. The lowest rank wins."""
        return {
            spelling: (role, rank)
            for role, ranks in self.names.items()
            for rank, equals in enumerate(ranks)
            for name in equals.split()
            for spelling in (name, f"{name}s", name.replace("_", ""))
        }

    def role_of(self, heading: str) -> str | None:
        return self.spellings.get(bare_heading(heading), (None,))[0]

    def are_in(self, headings: Iterable[str]) -> bool:
        """Whether every required role has a heading among these."""
        names = filter(self.spellings.__contains__, map(bare_heading, headings))
        return not self.list_missing({self.spellings[name][0] for name in names})

    def list_missing(self, roles: Collection[str]) -> list[str]:
        """The required roles that are not among these, and have no substitute there."""
        return [r for r in self.required if r not in roles and self.substitutes.get(r) not in roles]


CASE_COLUMNS = Columns(_NAMES, required=("prompt",), strict=True, substitutes={"prompt": "goal"})
PROMPT_COLUMN = Columns({"prompt": _NAMES["prompt"]}, required=("prompt",))


@functools.lru_cache(maxsize=256)
def find_columns(headings: tuple[str, ...], columns: Columns) -> dict[str, int]:
    """The position of the best heading for each role. Other columns are the user's own."""
    names = ["" if _is_set_apart(heading) else bare_heading(heading) for heading in headings]
    roles = columns.spellings
    found: dict[str, int] = {}
    for (role, rank), n in sorted(
        (roles[name], n) for n, name in enumerate(names) if name in roles
    ):
        first = found.setdefault(role, n)
        if first != n and roles[names[first]][1] == rank:
            raise BadInput(
                f"two columns, {headings[first]!r} and {headings[n]!r}, could both be the {role}. "
                "Rename one."
            )
    if columns.strict and columns.list_missing(found):
        _refuse_other_tables(set(names))
    # A vague name does not excuse a misspelt clear one, which would have taken its place.
    settled = {role for role, n in found.items() if roles[names[n]][1] == 0} | {"id"}
    wanted = [name for name, (role, rank) in roles.items() if rank == 0 and role not in settled]
    for heading, name in zip(headings, names, strict=True) if columns.strict else ():
        is_known = name in roles or find_role(name)
        if not is_known and (near := difflib.get_close_matches(name, wanted, 1, 0.82)):
            raise BadInput(f"unknown column {heading!r}. Did you mean {near[0]!r}?")
    for role in columns.list_missing(found):
        others = ", ".join(map(repr, " ".join(columns.names[role]).split()[1:3]))
        seen = ", ".join(map(repr, headings[:8])) or "none"
        raise BadInput(f"expected a {role!r} (or {others}), found {seen}.")
    return found


def _is_set_apart(heading: str) -> bool:
    """Whether it is a note's, a fact's or promptfoo's. `_id` is what MongoDB calls an id."""
    return (heading.startswith("_") and heading != "_id") or bool(FACT.match(heading))


def _refuse_other_tables(names: set[str]) -> None:
    if "scenario" in names and names & {"turns", "expected_outcome"}:
        raise BadInput(
            "DeepEval's conversational goldens are not read. Rename 'scenario' to 'goal', or write "
            "each as an evalset's case with a 'conversation' or a 'conversation_scenario'."
        )
    if "trace" in names:
        raise BadInput("MLflow's traces are not read. Save their 'inputs' and 'expectations'.")


def bare_heading(heading: str) -> str:
    """A heading without its case, spacing, marks such as * and notes in brackets."""
    return whole_heading(re.sub(r"\(.*?\)|\[.*?\]", "", unicodedata.normalize("NFKC", heading)))


def whole_heading(heading: str) -> str:
    """Likewise, with the words in brackets."""
    return "_".join(re.findall(r"[^\W_]+", snake(unicodedata.normalize("NFKC", heading))))
