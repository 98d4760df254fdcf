"""Digests of instructions, by which a later edit is noticed."""

import inspect

from evalkit._util.digest import digest
from evalkit._util.redaction import redact
from evalkit.adk.agents.under_test import AgentUnderTest


def digest_instructions(agent: AgentUnderTest) -> dict[str, str]:
    own = agent.list_texts() | {name: each.instruction for name, each in agent.agents.items()}
    return {name: digest_instruction(each) for name, each in own.items()}


def digest_instruction(instruction: object) -> str:
    """A function is known by its source. A text is masked first, as a stored one has been."""
    if isinstance(instruction, str):
        return digest(redact(instruction).strip())
    try:
        return digest(inspect.getsource(instruction))  # type: ignore[arg-type]
    except (OSError, TypeError):  # such as a `partial`, or an object that can be called
        return digest(type(instruction).__qualname__)
