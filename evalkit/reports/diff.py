"""A word diff as text, which reads without colour: `! Be [-brief-]{+kind+} to guests.`"""

from collections.abc import Callable, Iterator

from rich.text import Text

from evalkit._util import terminal
from evalkit.core.text_ids import make_heading
from evalkit.reports.word_diff import Changes

MOST_LINES = 40
MOST_CHARACTERS = 4_000

_SIGNS = {"same": "  ", "gap": "  ", "removed": "- ", "added": "+ ", "edited": "! "}
_BRACKETS = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}
_STYLES = {"same": "dim", "removed": "red", "added": "green"}


def as_text(changes: Changes) -> str:
    return "\n".join(line.plain for line in _lines(changes))


def show(changes: Changes, whole: Callable[[], object]) -> None:
    """As much as fits a screen. If that is not all, `whole` gives the file that has the rest."""
    room = MOST_CHARACTERS
    for n, line in enumerate(_lines(changes)):
        if n < MOST_LINES and room:
            terminal.say(Text("  ") + (line if len(line) <= room else line[:room] + "…"))
        if n >= MOST_LINES or len(line) > room:
            terminal.say(f"  The whole diff is in {whole()}", "dim")
            return
        room -= len(line)


def _lines(changes: Changes) -> Iterator[Text]:
    for agent, lines in changes.items():
        yield terminal.plain(f"{make_heading(agent)}:", "cyan")
        for line in lines:
            edited = line.kind == "edited"
            text = Text(_SIGNS[line.kind], _STYLES.get(line.kind, ""))
            for kind, words in line.pieces:
                shown = _BRACKETS[kind].format(words) if edited else words
                text.append(terminal.plain(shown, _STYLES[kind]))
            yield text
