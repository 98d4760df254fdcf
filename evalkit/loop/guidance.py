"""How the user steers a loop, and what the coach may know of the agent's tools."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evalkit._util.errors import BadInput
from evalkit._util.files import read_text
from evalkit._util.options import is_file, looks_like_file
from evalkit.core.text_ids import TextId
from evalkit.loop.validation import find_passage
from evalkit.parts.loop import Loop
from evalkit.store.records import Instructions

MAX_CHARS = 100_000
"""Of `loop.advice` or `loop.keep`. Both go into every request to the coach."""


@dataclass(frozen=True)
class Guidance:
    advice: str = ""
    """The user's words to the coach."""
    keep: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By target, the passages that it must keep, spelt as its starting text has them."""
    tools: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By agent and tool, the descriptions that the model is sent at the start."""
    texts: Mapping[str, str] = field(default_factory=dict)
    """All that the agent has at the start, also those that the loop leaves alone."""

    @property
    def identity(self) -> dict[str, object]:
        """The texts themselves, since a file may be edited before a resume."""
        texts = {"advice": self.advice, "keep": self.keep}
        return {name: text for name, text in texts.items() if text}


def read_guidance(options: Loop.Options, texts: Instructions, start: Instructions) -> Guidance:
    """`texts` are all that the agent has, and `start` those of them that the loop rewrites."""
    keep = _locate(_read_passages(options.keep or []), texts)
    tools: dict[str, dict[str, str]] = {}
    for target in map(TextId.parse, texts):
        if target.kind == "tool":
            tools.setdefault(target.agent, {})[target.tool] = texts[target.name]
    return Guidance(
        advice="" if options.advice is None else _read(options.advice, "loop.advice"),
        keep={name: passages for name, passages in keep.items() if name in start},
        tools=tools,
        texts=texts,
    )


def _read(value: str, key: str) -> str:
    text, source = value, key
    if is_file(value):
        text, source = read_text(Path(value), key), f"{key}: {value}"
    elif looks_like_file(value):
        raise BadInput(
            f"{key}: there is no file {value}. Check the path. "
            "If these are the words themselves, put them in a file and name that."
        )
    if not text.strip():
        raise BadInput(f"{source} is empty. Write the text in it, or leave {key} out.")
    if len(text) > MAX_CHARS:
        raise BadInput(f"{source} is over the limit of {MAX_CHARS:,} characters. Shorten it.")
    return text.strip()


def _read_passages(values: Sequence[str]) -> list[str]:
    """A blank line parts two passages."""
    texts = (_read(value, "loop.keep") for value in values)
    return [passage.strip() for text in texts for passage in re.split(r"\n\s*\n", text)]


def _locate(passages: Sequence[str], texts: Instructions) -> dict[str, list[str]]:
    keep: dict[str, list[str]] = {}
    for passage in dict.fromkeys(passages):
        found = {name: find_passage(passage, text) for name, text in texts.items()}
        if not any(found.values()):
            raise BadInput(
                f"loop.keep: {passage[:200]!r} is in no text that the loop starts "
                "from. Copy the passage from there, word for word."
            )
        for name, match in found.items():
            if match:
                keep.setdefault(name, []).append(match[0])
    return keep
