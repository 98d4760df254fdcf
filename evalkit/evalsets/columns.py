"""What a table's columns mean, by the names that people and other tools give them."""

import difflib
import functools
import re
import unicodedata
from collections.abc import Mapping, Sequence

from evalkit.errors import BadInput
from evalkit.evalsets.record import names_calls, snake

# Each role has clear names, and vague ones that count only where no clear one is present:
# beside `reference`, a column called `response` holds some model's earlier answer.
_NAMES = {
    "prompt": (
        "prompt query question user_input user_message user_prompt user_query",
        "input user message request utterance",
    ),
    "reference": (
        "reference reference_answer reference_response ground_truth expected expected_answer "
        "expected_output expected_response expected_result correct_answer gold_answer",
        "answer response output target ideal gold completion final_response",
    ),
    "id": ("id eval_id case_id test_id", "case name"),
    "expected_tool_use": ("expected_tool_use expected_tool_calls reference_trajectory", ""),
    "initial_state": ("initial_state session_state", ""),
}


Roles = dict[str, tuple[str, int]]
"""For each spelling of a heading, its role and its rank there. The lowest rank wins."""


def spellings(names: Mapping[str, Sequence[str]]) -> Roles:
    """`names` gives each role's headings, best first, those of one rank divided by spaces."""
    return {
        spelling: (role, rank)
        for role, ranks in names.items()
        for rank, equals in enumerate(ranks)
        for name in equals.split()
        for spelling in (name, f"{name}s", name.replace("_", ""))
    }


_ROLES = spellings(_NAMES)


def best_columns(headings: Sequence[str], roles: Roles) -> dict[str, int]:
    """The position of the best heading for each role that has one."""
    names = [bare_heading(heading) for heading in headings]
    columns: dict[str, int] = {}
    for (role, rank), n in sorted(
        (roles[name], n) for n, name in enumerate(names) if name in roles
    ):
        first = columns.setdefault(role, n)
        if first != n and roles[names[first]][1] == rank:
            raise BadInput(
                f"two columns, {headings[first]!r} and {headings[n]!r}, could both be the {role}. "
                "Rename one."
            )
    return columns


def role_of(heading: str) -> str | None:
    return _ROLES.get(bare_heading(heading), (None, 0))[0]


@functools.lru_cache(maxsize=256)
def find_columns(headings: tuple[str, ...]) -> dict[str, int]:
    """The position of each role that the headings name. Other columns are the user's own."""
    names = [bare_heading(heading) for heading in headings]
    columns = best_columns(headings, _ROLES)
    # A vague name does not excuse a misspelt clear one, which would have taken its place.
    settled = {role for role, n in columns.items() if _ROLES[names[n]][1] == 0} | {"id"}
    wanted = [name for name, (role, rank) in _ROLES.items() if rank == 0 and role not in settled]
    for heading, name in zip(headings, names, strict=True):
        if name not in _ROLES and (near := difflib.get_close_matches(name, wanted, 1, 0.82)):
            raise BadInput(f"unknown column {heading!r}. Did you mean {near[0]!r}?")
    if "prompt" not in columns:
        found = ", ".join(map(repr, headings[:8])) or "none"
        raise BadInput(f"expected a 'prompt' (or 'query', 'question', 'input'), found {found}.")
    return columns


def unread_calls(headings: Sequence[str]) -> list[str]:
    """The headings that read as expected calls or arguments, and that no role takes."""
    taken = find_columns(tuple(headings)).values()
    others = (heading for n, heading in enumerate(headings) if n not in taken)
    return [heading for heading in others if names_calls(bare_heading(heading))]


def bare_heading(heading: str) -> str:
    """A heading without its case, spacing, marks such as * and notes in brackets."""
    text = re.sub(r"\(.*?\)|\[.*?\]", "", unicodedata.normalize("NFKC", heading))
    return "_".join(re.findall(r"[^\W_]+", snake(text)))
